# shellcheck shell=bash
# Sourced first by each benchmark. It leaves the script in $PROJECT, inside a scratch $HOME, with a
# copy of Safehouse on PATH. Root also gets private mounts, a network with only loopback, and an
# unprivileged account for as_user. All of it, and the daemon, goes when the script ends.
set -euo pipefail

# shellcheck source=tools/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/lib.sh"

if [[ $EUID -eq 0 && -z ${SAFEHOUSE_BENCH_ISOLATED:-} ]]; then
  SAFEHOUSE_BENCH_ISOLATED=1 exec unshare --mount --net "$BASH" "$0" "$@"
fi

readonly BENCH_UID=61235
SCRATCH=$(mktemp -d /var/tmp/safehouse-bench.XXXXXX)
PROJECT=$SCRATCH/home/project
unset "${!XDG_@}" SAFEHOUSE_STATE_DIR
export HOME=$SCRATCH/home LC_ALL=C.UTF-8 PATH=$SCRATCH/prefix/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin

as_user() {
  if [[ $EUID -eq 0 ]]; then
    USER=bench setpriv --reuid=$BENCH_UID --regid=$BENCH_UID --clear-groups "$@"
  else
    "$@"
  fi
}

# A benchmark that sets a trap of its own calls this from it.
bench_cleanup() {
  cd /
  as_user safehouse daemon stop >/dev/null || true
  rm -rf "$SCRATCH"
}
trap bench_cleanup EXIT

# The settings that this account can measure: "fuse", "no-fuse" or both.
fuse_settings() {
  if [[ $EUID -eq 0 ]]; then
    echo fuse no-fuse
  elif [[ -w /dev/fuse ]]; then
    echo fuse
  else
    echo no-fuse
  fi
}

use_setting() {
  [[ $EUID -eq 0 ]] || return 0
  # This is the benchmark's own device node, bound over the machine's.
  if [[ $1 == fuse ]]; then chmod 666 /dev/fuse; else chmod 600 /dev/fuse; fi
}

isolate_machine() {
  local machine=$SCRATCH/machine file
  ip link set lo up
  mkdir "$machine"
  mount -t tmpfs tmpfs "$machine"
  mknod -m 666 "$machine/fuse" c 10 229
  { cat /etc/passwd && echo "bench:x:$BENCH_UID:$BENCH_UID::$HOME:/bin/bash"; } >"$machine/passwd"
  { cat /etc/group && echo "bench:x:$BENCH_UID:"; } >"$machine/group"
  for file in /dev/fuse /etc/passwd /etc/group; do mount --bind "$machine/${file##*/}" "$file"; done
  umount --lazy "$machine"
  chown -R $BENCH_UID:$BENCH_UID "$SCRATCH"
}

# Furnishes the HOME as ./dev everyday does, and goes to its project that has a .env.
move_in() {
  cp "$ROOT/tests/everyday/furnish" "$SCRATCH/prefix"
  as_user "$SCRATCH/prefix/furnish" >/dev/null
  set +u
  # shellcheck source=/dev/null
  source "$HOME/.profile" || true # it ends in a test
  set -u
  PROJECT=$HOME/work/app
  cd "$PROJECT"
}

# median_microseconds RUNS COMMAND: of the whole process, started as the user with no shell.
median_microseconds() {
  as_user hyperfine -N --warmup 2 --runs "$1" --style none --export-json "$SCRATCH/times.json" "$2" \
    2>"$SCRATCH/hyperfine.log" || { cat "$SCRATCH/hyperfine.log" >&2 && return 1; }
  jq '.results[0].median * 1e6 | round' "$SCRATCH/times.json"
}

median() { sort -g | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'; }

# paired LABEL TARGET PAIRS BASELINE MEASURED: the last two are shell commands that each print
# microseconds. They take turns, so that a change in the machine's load falls on both. Prints both
# medians and the median ratio, beside TARGET unless that is "-".
paired() {
  local label=$1 target=$2 pairs=$3 times="" baseline measured i
  for ((i = 0; i < pairs; i++)); do
    baseline=$(eval "$4")
    measured=$(eval "$5")
    times+="$baseline $measured"$'\n'
  done
  awk -v label="$label" -v target="$target" \
    -v baseline="$(awk 'NF { print $1 }' <<<"$times" | median)" \
    -v measured="$(awk 'NF { print $2 }' <<<"$times" | median)" \
    -v ratio="$(awk 'NF { print $2 / $1 }' <<<"$times" | median)" 'BEGIN {
      verdict = target == "-" ? "" : sprintf("  target %.2fx %s", target, ratio <= target ? "met" : "MISSED")
      printf "%-44s %8.2f ms against %8.2f ms  %5.2fx%s\n", label, measured / 1000, baseline / 1000, ratio, verdict
    }'
}

bubblewrap() { median_microseconds 20 "bwrap --ro-bind / / --unshare-all --proc /proc --dev /dev true"; }

# shellcheck source=tests/bench/work.sh
source "$ROOT/tests/bench/work.sh"

mkdir -p "$PROJECT" "$SCRATCH/prefix"
chmod 755 "$SCRATCH"
cp -r "$BUILD/bin" "$BUILD/libexec" "$SCRATCH/prefix"
printf '[user]\nname = Bench\nemail = bench@example.invalid\n[init]\ndefaultBranch = main\n' >"$HOME/.gitconfig"
if [[ $EUID -eq 0 ]]; then isolate_machine; fi
cd "$PROJECT"
