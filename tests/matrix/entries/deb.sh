# shellcheck shell=bash
# The .deb: lintian, then an upgrade and a removal under a running session. One guest upgrades from
# the last release to this package, and the other from this package to the next.

# The next version, with other bytes in every program.
make_upgrade() {
  local program
  dpkg-deb --raw-extract "$(package_file)" "$SCRATCH/next"
  sed -i 's/^Version: .*/&+1/' "$SCRATCH/next/DEBIAN/control"
  for program in "$SCRATCH"/next/usr/{bin,libexec/safehouse}/*; do echo next >>"$program"; done
  dpkg-deb -Znone --build "$SCRATCH/next" "$SCRATCH/next.deb" >/dev/null
}

outside() {
  succeeds "lintian finds no error" lintian --fail-on error "$(package_file)"
  make_upgrade
  carry "$SCRATCH/next.deb"
  carry "$(tarball_file)" /matrix/safehouse.tar.gz
  # shellcheck source=tools/lib.sh
  source "$ROOT/tools/lib.sh"
  dev_of_release package >/dev/null
  carry "$BUILD"/release/build/packages/safehouse_*.deb /matrix/released.deb
  boot 6.12,6.12
}

# The session reads one line at a time, and answers each with its status.
in_session() {
  local status
  echo "$1" >&"${SESSION[1]}"
  read -r status <&"${SESSION[0]}"
  echo "$status"
}

session_is_undisturbed() {
  equal "$1: the project is open" 0 "$(in_session 'echo x >>f && git add f')"
  equal "$1: HOME is closed" 1 "$(in_session 'cat ~/closed')"
  equal "$1: the allowlist leads to its host" 0 "$(in_session 'curl -fsS http://localhost:8123/')"
}

refusals_on_record() {
  safehouse denials --json |
    jq -es --arg target ~/closed "map(select(.target == \$target).count) | add == $1"
}

daemon_pid() { safehouse daemon status --json | jq .pid; }

user_data() { (cd && cksum .config/safehouse/policy.toml .local/state/safehouse/token); }

# life_cycle UPGRADE
life_cycle() {
  local before data pid server
  enter_project
  mkdir -p ~/.config/safehouse
  echo '# mine' >~/.config/safehouse/policy.toml
  python3 -m http.server --bind 127.0.0.1 8123 >/dev/null 2>&1 &
  server=$!
  eventually curl -fs http://localhost:8123/
  # shellcheck disable=SC2016 # for the shell inside
  coproc SESSION {
    safehouse run --net allowlist --allow-host localhost:8123 -- \
      sh -c 'while read -r line && [ "$line" ]; do sh -c "$line" >/dev/null 2>&1; echo $?; done'
  }
  pid=$!
  session_is_undisturbed "at first"
  before=$(daemon_pid) data=$(user_data)

  succeeds "dpkg upgrades it" sudo dpkg -i "$1"
  session_is_undisturbed "after the upgrade"
  succeeds "a new session starts" safehouse run -- true
  succeeds "under a new daemon" test "$(daemon_pid)" != "$before"
  equal "that systemd started" "$(systemctl --user show -P MainPID safehouse.service)" "$(daemon_pid)"
  succeeds "each refusal is on record once" eventually refusals_on_record 2

  succeeds "dpkg purges it" sudo dpkg --purge safehouse
  equal "none of its files is left" "" "$(find /usr /etc -iname '*safehouse*')"
  exits "nor its daemon" 1 pgrep -x safehoused
  session_is_undisturbed "after the purge"
  echo >&"${SESSION[1]}"
  wait "$pid"
  kill "$server"
  equal "the user's files are untouched" "$data" "$(user_data)"
  unpack_tarball ~/tools
  succeeds "the next installation has the whole log" eventually refusals_on_record 3
  succeeds "with every session ended" eventually all_sessions_ended
}

inside() {
  if [[ $GUEST -eq 0 ]]; then
    succeeds "dpkg installs the last release" dpkg -i /matrix/released.deb
    logged_in life_cycle /matrix/safehouse.deb
  else
    install_package
    logged_in life_cycle /matrix/next.deb
  fi
}
