# shellcheck shell=bash
# Sourced by the stress tests that use Safehouse as a user would, in the benchmarks' scratch world.
# shellcheck source=tests/bench/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../bench/lib.sh"

export SAFEHOUSE_STATE_DIR=$HOME/state
trap 'say "line $LINENO failed: $BASH_COMMAND"' ERR

# expect WHAT ACTUAL OPERATOR WANTED
expect() {
  test "$2" "$3" "$4" || fail "$1: $2, but wanted $3 $4"
  printf '%-60s %s\n' "$1" "$2"
}

# eventually COMMAND...: for up to two minutes.
eventually() {
  local deadline=$((SECONDS + 120))
  until "$@"; do
    ((SECONDS < deadline)) || fail "gave up waiting for: $*"
    sleep 0.1
  done
}

query() { as_user safehouse "$@" --json; }

# The holder of the daemon's lock, even one that does not listen yet.
daemon_pid() {
  awk -v inode=":$(stat -c %i "$SAFEHOUSE_STATE_DIR/daemon.lock")$" \
    '$2 == "POSIX" && $6 ~ inode { print $5; exit }' /proc/locks
}

# Every process of this installation but the daemon.
helper_pids() {
  { find /proc/[0-9]*/exe -maxdepth 0 -lname "$SCRATCH/prefix/*" ! -lname '*/safehoused' || true; } \
    2>/dev/null | cut -d/ -f3
}

kilobytes() { awk -v field="$1:" '$1 == field { print $2 }' "/proc/$2/status"; }
entries() { find "$1" -mindepth 1 -maxdepth 1 | wc -l; }

# The daemon gives memory back every two seconds, and announces nothing that we could wait for.
await_housekeeping() { sleep 3; }
no_session_runs() { [[ -z $(query sessions --running) && -z $(helper_pids) ]]; }

expect_nothing_left() {
  eventually no_session_runs
  expect "processes left" "$(helper_pids | wc -l)" -eq 0
  expect "spools and control sockets left" "$(entries "$SAFEHOUSE_STATE_DIR/sessions")" -eq 0
  expect "audit log intact" "$(query audit verify | jq .intact)" = true
}

# The names of the refused writes in HOME that start with PREFIX, once for each refusal.
recorded_refusals() {
  as_user safehouse audit export | jq -r --arg prefix "$HOME/$1" '
    select(.kind == "denial" and (.target | startswith($prefix)))
    | range(.count) as $_ | .target | split("/")[-1]' | sort
}
