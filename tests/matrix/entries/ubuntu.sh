# shellcheck shell=bash
# A stand-in for Ubuntu 24.04: Linux 6.12 and AppArmor 4, from Debian. Ubuntu's kernel moves a process
# that makes a user namespace into a profile without capabilities. Here the login is in one already.

outside() {
  [[ -d $CACHE/apparmor ]] || {
    bootstrap trixie "$SCRATCH/apparmor" --variant=extract --include=apparmor
    mkdir -p "$CACHE"
    mv "$SCRATCH/apparmor" "$CACHE/"
  }
  carry "$CACHE/apparmor"
  carry "$(tarball_file)" /matrix/safehouse.tar.gz
  boot 6.12
}

install_apparmor() {
  local from=/matrix/apparmor libraries=/matrix/apparmor/usr/lib/x86_64-linux-gnu program
  mkdir -p /etc/apparmor.d
  cp -r "$from"/etc/apparmor.d/{abi,tunables} /etc/apparmor.d/
  for program in sbin/apparmor_parser bin/aa-enabled bin/aa-exec; do
    printf '#!/bin/sh\nexec %s --library-path %s %s "$@"\n' \
      "$libraries/ld-linux-x86-64.so.2" "$libraries" "$from/usr/$program" >"/usr/$program"
    chmod +x "/usr/$program"
  done
  apparmor_parser -r <<'PROFILE'
abi <abi/4.0>,
profile powerless flags=(attach_disconnected) {
  deny capability,
  userns, network, unix, signal, ptrace, mqueue,
  /{,**} rwlkm,
  /** pix,
}
PROFILE
}

restricted() { aa-exec -p powerless -- "$@"; }

restricted_job() { restricted "$HERE/call" ubuntu main_job "$@"; }

from_the_package() {
  succeeds "control: a namespace can be made" restricted unshare --user true
  exits "control: it has no powers" 1 restricted unshare --map-root-user --mount true
  restricted_job nested-sockets
}

from_the_tarball() {
  local prefix="$HOME/my tools [1], it's {here}" fix
  unpack_tarball "$prefix"
  # shellcheck disable=SC2046 # a list of words
  restricted_job $(without_namespaces)
  fix=$(restricted safehouse doctor --json | jq -r '.guarantees[] | select(.name == "nested-denies").fix')
  echo "-- after doctor's command: $fix"
  succeeds "that command works" sh -c "$fix"
  restricted_job nested-sockets
  succeeds "its profile is there for the next boot" sudo apparmor_parser -r /etc/apparmor.d/safehouse-*
}

inside() {
  install_apparmor
  install_package
  says "the package loaded its profile" '^safehouse \(unconfined\)' cat /sys/kernel/security/apparmor/profiles
  logged_in from_the_package
  dpkg --purge safehouse >/dev/null
  succeeds "removing the package removes its profile" test ! -L /etc/apparmor.d/safehouse
  echo "-- from the tarball, with no profile"
  logged_in from_the_tarball
}
