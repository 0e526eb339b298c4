# shellcheck shell=bash
# The daemon's and the sessions' tests, built against conda-forge's gRPC and Protobuf.

# Sessions may read /opt, and here the programs load their libraries from there.
outside() {
  mkdir -p "$CACHE/libraries"
  unshare --mount "$HERE/call" "$ENTRY" with_own_opt
}

with_own_opt() {
  local libraries=/opt/libraries tree=$BUILD/current-libraries launcher=""
  "$ROOT/tools/setup" test
  mount --bind "$CACHE/libraries" /opt
  if [[ ! -x $libraries/bin/protoc ]]; then
    micromamba create -y -q --always-copy -p "$libraries" -c conda-forge libgrpc libprotobuf zlib
    # Debian's pkg-config takes minutes over Abseil's graph, so the linker follows that instead.
    sed -i '/^Requires/d' "$libraries"/lib/pkgconfig/*.pc
  fi
  echo "-- $(cd "$libraries/conda-meta" && echo libgrpc-* libprotobuf-*)"
  if command -v ccache >/dev/null; then launcher=ccache; fi
  # conda-forge's Abseil needs NDEBUG.
  cmake -S "$ROOT" -B "$tree" -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH="$libraries" \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O0 -DNDEBUG -isystem $libraries/include" \
    -DCMAKE_EXE_LINKER_FLAGS="-L$libraries/lib -Wl,-rpath,$libraries/lib,--copy-dt-needed-entries" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=16 \
    -DSAFEHOUSE_STATIC=OFF -DSAFEHOUSE_TESTS=ON
  SAFEHOUSE_BUILD=$tree "$ROOT/tools/build"
  ninja -C "$tree" lifecycle_tests session_tests
  says "the daemon loads that gRPC" "$libraries/lib/libgrpc" ldd "$tree/bin/safehoused"
  succeeds "the daemon's tests pass" ctest --test-dir "$tree/tests/e2e/lifecycle" --output-on-failure --no-tests=error
  succeeds "the sessions' tests pass" ctest --test-dir "$tree/tests/e2e/session" --output-on-failure --no-tests=error
}
