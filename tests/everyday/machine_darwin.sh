# shellcheck shell=bash disable=SC2034 # attempt uses the variables
# The machine of one attempt on macOS, which has no namespaces. So attempts take turns on the Mac
# itself, and each one ends the account's processes and takes its files away. The tasks are written
# for GNU's tools, which machine.py puts first on PATH.

readonly PLACE=/Users/safehouse-everyday
export HOME=$PLACE/home/dev
readonly PYTHON=python3
readonly LOGIN=(sudo -u dev env -i LANG=en_US.UTF-8 PATH="$TOOLS/harness/bin:$PATH")

add_line() { grep -sqxF "$2" "$1" || echo "$2" >>"$1"; }

# These changes outlast the run.
adapt_the_mac() {
  local record
  add_line /etc/hosts "127.0.0.1 ${HOSTS[*]}"
  # The root is read-only, and only this makes a link there. It exits with 253 when it succeeds.
  add_line /etc/synthetic.conf $'run\tprivate/var/run'
  add_line /etc/synthetic.conf $'srv\t'"${PLACE#/}/srv"
  /System/Library/Filesystems/apfs.fs/Contents/Resources/apfs.util -t || test -L /srv
  for record in "Groups/dev PrimaryGroupID $ACCOUNT" "Users/dev UniqueID $ACCOUNT" \
    "Users/dev PrimaryGroupID $ACCOUNT" "Users/dev NFSHomeDirectory $HOME" "Users/dev UserShell /bin/bash"; do
    # shellcheck disable=SC2086 # three words
    dscl . -create /$record
  done
  # Only an admin can read the denials.
  dseditgroup -o edit -a dev -t user admin
}

leave_machine() {
  while pkill -KILL -U "$ACCOUNT"; do sleep 0.1; done
  find /private/tmp -mindepth 1 -maxdepth 1 -user "$ACCOUNT" -exec rm -rf {} +
  rm -rf /run/steps "$TOOLS/harness"
}

make_machine() {
  id dev &>/dev/null || adapt_the_mac
  if [[ $(id -u dev) != "$ACCOUNT" ]]; then
    echo "this Mac has an account dev of its own; use a disposable machine" >&2
    exit 1
  fi
  # The next attempt listens on the same ports, which would be taken for 30 seconds.
  sysctl -w net.inet.tcp.msl=50 >/dev/null
  leave_machine
  rm -rf "$PLACE"
  mkdir "$PLACE"
  cp -a "$SHARED/home" "$SHARED/srv" "$PLACE"
  cp -a "$SHARED/harness" "$TOOLS"
  trap 'leave_machine; mv "$PLACE/home" "$PLACE/srv" "$FOLDER"' EXIT
}
