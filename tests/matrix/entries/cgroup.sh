# shellcheck shell=bash
# Limits, held by a cgroup that systemd has delegated to the user.

outside() { boot 6.1,6.12; }

on_record() { safehouse denials --session last | grep -q "$1"; }

no_cgroup_is_left() { [[ -z $(find /sys/fs/cgroup -name 'safehouse-*') ]]; }

# shellcheck disable=SC2016 # for the shell inside
limits() {
  enter_project
  succeeds "a limited session has a cgroup of its own" \
    safehouse run --memory 100M -- grep -q /safehouse- /proc/self/cgroup
  exits "an unlimited one has none" 1 safehouse run -- grep -q /safehouse- /proc/self/cgroup
  # The agent is the larger of the two, and must live all the same.
  equal "over the memory limit the child dies and the agent lives" "-9" \
    "$(safehouse run --memory 100M -- python3 -c 'import subprocess
held = b"x" * (60 << 20)
print(subprocess.run(["python3", "-c", "n = 50; b\"x\" * (n << 20)"]).returncode)')"
  succeeds "and the log says why" eventually on_record "memory limit of 100M"
  # Without Landlock ABI 6, two of the ten are Safehouse's own.
  equal "a fork past the limit fails" "$([[ $(uname -r) == 6.1.* ]] && echo 7 || echo 9)" \
    "$(safehouse run --max-processes 10 --kill-on-exit -- perl -e '
      while (defined($pid = fork)) { $pid or sleep 600 and exit; $n++ } print $n; close STDOUT')"
  succeeds "and the log says why" eventually on_record "limit of 10 processes"
  exits "a session cannot raise its limit" 1 safehouse run --memory 100M -- \
    bash -c 'echo max >"/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/memory.max"'
  succeeds "each cgroup goes with its session" eventually no_cgroup_is_left
}

# As a terminal on a desktop is started: in a scope under the user's own systemd.
from_terminal() { systemd-run --user --scope --quiet "$HERE/call" "$ENTRY" limits; }

inside() {
  install_package
  logged_in from_terminal
}
