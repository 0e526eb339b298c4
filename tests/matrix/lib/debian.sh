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
  "$ROOT/tools/setup" test
  cmake -S "$ROOT" -B "$BUILD" --log-level=WARNING -DSAFEHOUSE_TESTS=ON >/dev/null
  cmake --build "$BUILD" --target session_tests >/dev/null
  for file in "$BUILD"/{bin,libexec} "$ROOT/tests/e2e/session"; do carry "$file" "$file"; done
  carry "$BUILD/tests/e2e/session/session_tests"
}

# To spare the emulator: as a user with FUSE, and less those that emulate an older kernel.
# Two guests take half each.
run_session_tests() {
  GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=$GUEST /matrix/session_tests --gtest_color=no \
    --gtest_filter='-With/*:*/Root:*/UserWithoutFuse' 2>&1 |
    sed -uE 's/^\[       OK \]/ok   /; s/^\[  FAILED  \]/FAIL /; /^(\[( RUN|---)|$)/d'
}
