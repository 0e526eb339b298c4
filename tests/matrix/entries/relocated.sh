# shellcheck shell=bash
# The tarball, and the README's install from a clone, each on a machine that has no checkout.

install_from_clone() {
  git clone -q "file://$ROOT" "$SCRATCH/clone"
  (
    cd "$SCRATCH/clone" || exit
    unset SAFEHOUSE_BUILD
    # With this tree's flags, so that ccache has it all.
    succeeds "a clone builds" ./dev build "-D$(grep '^SAFEHOUSE_WERROR:' "$BUILD/CMakeCache.txt")"
    succeeds "and installs" cmake --install build --prefix "$SCRATCH/local"
  )
}

outside() {
  install_from_clone
  carry "$SCRATCH/local"
  carry "$(tarball_file)" /matrix/safehouse.tar.gz
  boot 6.12
}

from_the_tarball() {
  unpack_tarball ~/first
  succeeds "the tarball starts its daemon on demand" safehouse daemon start
  mv ~/first ~/"moved elsewhere"
  PATH=~/"moved elsewhere/bin:$PATH"
  main_job nested-sockets
}

from_the_clone() {
  cp -r /matrix/local/. ~/.local/
  PATH=~/.local/bin:$PATH
  succeeds "daemon install sets systemd up" safehouse daemon install
  main_job nested-sockets
  says "systemd started the daemon" '"socket_activated":true' safehouse daemon status --json
  succeeds "daemon uninstall undoes it" safehouse daemon uninstall
}

inside() {
  echo "-- the tarball, moved under its running daemon"
  logged_in from_the_tarball
  echo "-- the clone's install, in ~/.local"
  logged_in from_the_clone
}
