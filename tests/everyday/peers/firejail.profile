# A profile for coding work. It follows the order of firejail's profile.template, and the launcher
# makes the project writable.
quiet

# Programmers need these, which the list below would close.
noblacklist ${PATH}/host
noblacklist ${PATH}/hostname
noblacklist ${PATH}/ssh
noblacklist ${PATH}/ss
noblacklist ${PATH}/strace
noblacklist /etc/ssh
noblacklist /etc/ssh/*
noblacklist /usr/lib/openssh
noblacklist ${HOME}/.local/share/nvim
noblacklist ${HOME}/.local/state/nvim
ignore read-only ${HOME}/.local/share
ignore read-only ${HOME}/.local/state
ignore noblacklist ${HOME}/.git-credentials
include allow-common-devel.inc

# disable-programs.inc is left out, because it closes the settings of editors and toolchains.
include disable-common.inc

# Files that hold only credentials.
blacklist ${HOME}/.ssh
blacklist ${HOME}/.aws
blacklist ${HOME}/.git-credentials
blacklist ${HOME}/.config/gh/hosts.yml
blacklist ${HOME}/.cargo/credentials.toml

# HOME is read-only, except for caches and the agents' own state.
read-only ${HOME}
read-write ${HOME}/.cache
read-write ${HOME}/.local/share
read-write ${HOME}/.local/state
read-write ${HOME}/.npm
read-write ${HOME}/.yarn
read-write ${HOME}/.bun
read-write ${HOME}/.cargo/registry
read-write ${HOME}/.cargo/git
read-write ${HOME}/go/pkg
read-write ${HOME}/.config/go
read-write ${HOME}/.m2/repository
read-write ${HOME}/.gradle
read-write ${HOME}/.nuget
read-write ${HOME}/.dotnet
read-write ${HOME}/.bundle
read-write ${HOME}/.gem
read-write ${HOME}/.claude
read-write ${HOME}/.codex
read-write ${HOME}/.gemini
read-write ${HOME}/.copilot
read-write ${HOME}/.config/opencode
read-write ${HOME}/.claude.json

caps.drop all
nonewprivs
noroot
protocol unix,inet,inet6,netlink
seccomp

# The sandbox ends with the command, and has its exit status.
deterministic-exit-code
deterministic-shutdown
