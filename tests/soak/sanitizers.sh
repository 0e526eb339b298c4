# shellcheck shell=bash
# Sourced by asan and tsan: builds everything under a sanitizer, and runs the test suite there.
set -euo pipefail

# shellcheck source=tools/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/lib.sh"

# build_sanitized TREE COMPILER_FLAGS
# Clang, because GCC's UBSan ignores log_path beside ASan.
build_sanitized() {
  have clang++ || fail "install clang, libclang-rt-dev and llvm"
  # Named by its content, so that a change to it links everything again.
  local hooks
  hooks=$1/hooks-$(cksum <"$ROOT/tests/soak/sanitizer_hooks.cc" | cut -d' ' -f1).o
  if [[ ! -f $hooks || ! -f $1/build.ninja ]]; then
    mkdir -p "$1"
    clang++ -c -fPIC "$ROOT/tests/soak/sanitizer_hooks.cc" -o "$hooks"
    cmake -S "$ROOT" -B "$1" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
      -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DSAFEHOUSE_STATIC=OFF \
      -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=64 -DSAFEHOUSE_TEST_SECONDS=900 \
      -DCMAKE_CXX_FLAGS="-O0 -DNDEBUG -gline-tables-only $2" \
      -DCMAKE_EXE_LINKER_FLAGS="-Wl,--wrap=fork '$hooks'" >&2
  fi
  cmake --build "$1" --parallel "${JOBS:-$(cores)}" >&2 </dev/null
  # What ./dev test has installed for the tests to run.
  ln -sfn ../agents "$1/agents"
  ln -sfn ../otlp "$1/otlp"
}

# collect_reports TREE BACKGROUND_OPTIONS [CTEST OPTIONS]: runs tests, and fills TREE/reports.
# Nobody sees the standard error of a daemon or a warden, so reports go to files. A confined process
# cannot write one; it exits with 125, which no test takes for a refusal.
collect_reports() {
  local tree=$1 shared status=0
  # The tests' account may be unable to enter the build tree.
  shared=$(mktemp -d /var/tmp/safehouse-reports.XXXXXX)
  chmod 1777 "$shared"
  echo "$2" | tee "$shared"/{safehoused,safehouse-warden}.options >/dev/null
  local options="log_path=$shared/report:log_exe_name=1:exitcode=125:print_suppressions=0"
  options+=":include_if_exists=$shared/%b.options"
  shift 2
  # By default TSan keeps a process for a second after its end, and a warden its locks.
  local variables=("TSAN_OPTIONS=$options:atexit_sleep_ms=0")
  [[ $tree == */tsan ]] || variables=("ASAN_OPTIONS=$options:detect_stack_use_after_return=1"
    "UBSAN_OPTIONS=$options:print_stacktrace=1")
  env "${variables[@]}" \
    ctest --test-dir "$tree" --parallel "$(cores)" --output-on-failure --no-tests=error "$@" ||
    status=$?
  rm -rf "$shared"/*.options "$tree/reports"
  mv "$shared" "$tree/reports"
  return "$status"
}

# test_sanitized TREE [CTEST OPTIONS]
test_sanitized() {
  local tree=$1 status=0 program reports
  shift
  # The control: told to chatter, the programs in the background must be heard.
  collect_reports "$tree" verbosity=1 -R '^audit.RealSessions.Show' >/dev/null 2>&1 || true
  for program in safehoused safehouse-warden; do
    compgen -G "$tree/reports/report.$program.*" >/dev/null || fail "$program's reports would be lost"
  done

  # No sanitized program can start under `ulimit -v`.
  collect_reports "$tree" verbosity=0 -E MemoryCap "$@" || status=$?
  reports=$(find "$tree/reports" -type f | wc -l)
  grep -rh '^SUMMARY' "$tree/reports" | sort | uniq -c || true
  ((reports == 0)) || fail "$reports processes left a report in $tree/reports"
  ((status == 0)) || fail "tests failed"
  echo "no report from any process"
}
