# shellcheck shell=bash

started_by_systemd() {
  equal "after login the socket is waiting" active "$(systemctl --user is-active safehouse.socket)"
  equal "and the daemon is not running" inactive "$(systemctl --user is-active safehouse.service)"
  enter_project
  succeeds "the first launch works" safehouse run -- true
  equal "systemd started the daemon" "$(systemctl --user show -P MainPID safehouse.service)" \
    "$(safehouse daemon status --json | jq .pid)"
  says "the manual is installed" 'add-dirs-ro' man safehouse
}

# stock_debian [GUARANTEE...]: with those that its kernel lacks.
stock_debian() {
  install_package
  logged_in started_by_systemd
  echo "-- with FUSE"
  logged_in main_job "$@"
  echo "-- without FUSE"
  chmod 600 /dev/fuse
  logged_in main_job "$(without_fuse)" "$@"
}

# The test program knows the build tree and the checkout by their paths, so the guest gets those.
carry_session_tests() {
  local file
  "$ROOT/scripts/setup" test
  cmake -S "$ROOT" -B "$BUILD" --log-level=WARNING -DSAFEHOUSE_TESTS=ON >/dev/null
  cmake --build "$BUILD" --target session_tests >/dev/null
  for file in "$BUILD"/{bin,libexec} "$ROOT/tests/session"; do carry "$file" "$file"; done
  carry "$BUILD/tests/session/session_tests"
}

# Less those that emulate an older kernel, and those as root, to spare the emulator.
run_session_tests() {
  local status=0
  /matrix/session_tests --gtest_filter='-With/*:*/Root' >"$SCRATCH/tests" 2>&1 || status=$?
  sed -n 's/^\[       OK \]/ok   /p; s/^\[  SKIPPED \] \(.* ms)\)$/SKIPPED \1/p' "$SCRATCH/tests"
  verdict "$status" "the sessions' tests pass" "$(grep -vE '^\[( RUN|       OK|---)' "$SCRATCH/tests")"
}
