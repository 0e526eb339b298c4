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
  # the profiles.
  macos:
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Enforcement under Seatbelt
        run: ./dev test -R '^(lib|sandbox|seatbelt|service)\.'
      - name: The guarantees hold their trials
        run: build/bin/safehouse doctor
      - name: The launchd agent
        run: |
          build/bin/safehouse daemon install --print | plutil -lint -
          build/bin/safehouse daemon install
          build/bin/safehouse daemon start --json | jq -e .socket_activated
          build/bin/safehouse daemon uninstall
      - name: The formula installs
        run: |
          ./dev package --no-build
          brew tap-new --no-git local/safehouse
          cp build/packages/safehouse.rb "$(brew --repository local/safehouse)/Formula/"
          brew install --build-from-source local/safehouse/safehouse
          brew test local/safehouse/safehouse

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
