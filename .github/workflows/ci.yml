name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Homebrew has the current gRPC and Protobuf. This is the only place where Apple's kernel judges
  # the profiles, so a step that fails does not stop the later ones.
  macos:
    runs-on: macos-latest
    timeout-minutes: 330
    defaults:
      run:
        shell: bash # with pipefail
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Build
        id: build
        run: |
          mkdir results
          ./dev build --tests
      - name: The guarantees hold their trials
        run: build/bin/safehouse doctor --report=results/doctor.txt
      - name: Every test that is not Linux's own
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        timeout-minutes: 60
        run: ./dev test 2>&1 | tee results/tests.txt
      - name: The time of a launch
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: |
          ./dev setup bench
          hyperfine --shell=none --warmup 3 --runs 30 --export-markdown results/launch.md \
            "sandbox-exec -p '(version 1)(allow default)' true" \
            'build/bin/safehouse run -- true' \
            'build/bin/safehouse run --enable all-agents -- true' \
            'build/bin/safehouse run --net allowlist -- true' \
            'build/bin/safehouse run -- /usr/bin/git --version'
          cat results/launch.md >>"$GITHUB_STEP_SUMMARY"
      - name: The launchd agent
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: |
          build/bin/safehouse daemon install --print | plutil -lint -
          build/bin/safehouse daemon install
          build/bin/safehouse daemon start --json | jq -e .socket_activated
          build/bin/safehouse daemon uninstall
      - name: The quick everyday tasks
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        timeout-minutes: 30
        run: ./dev everyday --disposable-machine --quick 2>&1 | tee results/everyday-quick.txt
      - name: The everyday score
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        # A measurement. It reports a failure on Linux too, until 90% of the tasks are the same.
        continue-on-error: true
        timeout-minutes: 120
        run: ./dev everyday --disposable-machine 2>&1 | tee results/everyday.txt
      # Last, since it puts another safehouse on PATH.
      - name: The formula installs
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: |
          ./dev package --no-build
          brew tap-new --no-git local/safehouse
          cp build/packages/safehouse.rb "$(brew --repository local/safehouse)/Formula/"
          brew install --build-from-source local/safehouse/safehouse
          brew test local/safehouse/safehouse
      - uses: actions/upload-artifact@v4
        if: ${{ always() }}
        with:
          name: macos-results
          path: |
            results
            build/Testing/Temporary/LastTest.log

  ubuntu:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build and package
        run: |
          ./dev build --tests
          ./dev package
      - name: The installed package confines, with its AppArmor profile
        run: |
          sudo apt-get install -y ./build/packages/safehouse_*.deb
          echo secret >~/closed
          safehouse doctor
          safehouse doctor --json | jq -e '.guarantees[] | select(.name == "nested-denies").holds'
          safehouse run -- cat README.md >/dev/null
          if safehouse run -- cat ~/closed 2>refusal; then exit 1; fi
          grep 'closed: Permission denied' refusal
      - name: Every test
        # The tests install the programs in scratch folders, which no AppArmor profile names.
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sudo ./dev test

  current-libraries:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Compile against conda-forge's gRPC and Protobuf
        run: |
          ./dev setup build lint
          ./dev check-darwin
