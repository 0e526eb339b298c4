# shellcheck shell=bash
# Shared by ./dev and its scripts, which also have to run under macOS's bash 3.2.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
BUILD=${SAFEHOUSE_BUILD:-$ROOT/build}
[[ $BUILD == /* ]] || BUILD=$PWD/$BUILD
export SAFEHOUSE_BUILD=$BUILD

say() { echo "dev: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

have() { command -v "$1" >/dev/null 2>&1; }

cores() { nproc 2>/dev/null || getconf _NPROCESSORS_ONLN; }

# dev_of_release COMMAND...: runs ./dev in a checkout of the last release, in $BUILD/release.
dev_of_release() {
  local tree=$BUILD/release
  if [[ ! -d $tree/.git ]]; then
    git clone -q --no-checkout "$ROOT" "$tree"
    git -C "$tree" checkout -q 75d6602
  fi
  SAFEHOUSE_BUILD=$tree/build "$tree/dev" "$@"
}
