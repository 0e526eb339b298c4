# shellcheck shell=bash disable=SC2034 # attempt uses the variables
# The machine of one attempt on Linux. `attempt` is the first process of new mount, network and
# process namespaces, so all that a step leaves behind ends with it.

export HOME=/home/dev
readonly PYTHON=/usr/bin/python3
readonly LOGIN=(setpriv --reuid="$ACCOUNT" --regid="$ACCOUNT" --clear-groups env -i LANG=C.UTF-8
  XDG_RUNTIME_DIR="/run/user/$ACCOUNT" PATH="$TOOLS/harness/bin:/usr/local/bin:/usr/bin:/bin")

# An attempt under firejail has no process namespace. Its processes are those in its network.
end_processes() {
  local process
  for process in /proc/[0-9]*; do
    if [[ $process != /proc/$$ && $process/ns/net -ef /proc/$$/ns/net ]]; then
      kill -KILL "${process#/proc/}" 2>/dev/null || true
    fi
  done
}

make_machine() {
  local file
  if [[ $$ -ne 1 ]]; then
    if [[ ! -e /proc/$PPID/ns/net || /proc/$PPID/ns/net -ef /proc/$$/ns/net ]]; then
      echo "an attempt needs a network of its own; start it with ./dev everyday" >&2
      exit 1
    fi
    trap end_processes EXIT
  fi
  ip link set lo up
  echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start
  cp -a "$SHARED/home" "$SHARED/srv" "$FOLDER"
  mkdir -m 1777 "$FOLDER/tmp"
  mount --bind "$SHARED/harness" "$TOOLS/harness"
  for file in home srv tmp; do mount --bind "$FOLDER/$file" "/$file"; done
  # Codex hides its socket under every path that leads to /tmp, and the account cannot enter FOLDER.
  if grep -sqx codex "$FOLDER/steps/peer"; then mount -t tmpfs tmpfs /tmp; fi
  mount -t tmpfs -o mode=755 tmpfs /run
  mount -t tmpfs tmpfs /dev/shm
  install -d -m 700 -o "$ACCOUNT" -g "$ACCOUNT" "/run/user/$ACCOUNT"
  mknod -m "$FUSE_MODE" /run/fuse c 10 229
  { cat /etc/passwd && echo "dev:x:$ACCOUNT:$ACCOUNT:Dev:$HOME:/bin/bash"; } >/run/passwd
  { cat /etc/group && echo "dev:x:$ACCOUNT:"; } >/run/group
  echo "127.0.0.1 localhost $HOSTNAME" "${HOSTS[@]}" >/run/hosts
  echo "nameserver 127.0.0.1" >/run/resolv.conf
  for file in /dev/fuse /etc/{passwd,group,hosts,resolv.conf}; do
    if [[ -e $file ]]; then mount --bind "/run/${file##*/}" "$file"; fi
  done
}
