# shellcheck shell=bash
# The sessions' own tests, on Linux 6.12.

outside() {
  carry_session_tests
  boot 6.12,6.12
}

inside() { run_session_tests; }
