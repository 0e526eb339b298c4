# shellcheck shell=bash
# The sessions' own tests, on Linux 6.1.

outside() {
  carry_session_tests
  boot 6.1,6.1
}

inside() { run_session_tests; }
