# shellcheck shell=bash
# The Docker job of docs/ci.md, with the page's own set and script. The guest has no network, and each
# host that the page names is a server of ours on its loopback device.

hosts=(policies.example.com otel.example.com api.anthropic.com unlisted.example.com)
address=10.0.0.1

# Docker's template, with every optional part.
apparmor_profile() {
  echo '@{PROC}=/proc/'
  docker_source profiles/apparmor/template.go | sed -n '/^profile /,/^}/p' |
    sed '/^{{/d; /{{.value}}/d; s/{{.Name}}/docker-default/; s/{{.DaemonProfile}}/unconfined/'
}

outside() {
  local names file
  carry_image
  names=$(printf 'DNS:%s,' "${hosts[@]}")
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=matrix \
    -addext "subjectAltName=${names%,}" -keyout "$SCRATCH/server.key" -out "$SCRATCH/server.pem" 2>/dev/null
  apparmor_profile >"$SCRATCH/docker-default"
  (cd "$SCRATCH" && apt-get download -qq -o APT::Sandbox::User=root apparmor && dpkg-deb -x apparmor_*.deb apparmor)
  for file in "$SCRATCH"/{server.key,server.pem,docker-default,apparmor/sbin/apparmor_parser} \
    "$ROOT"/{docs/ci.md,packaging/container/seccomp.jq}; do
    carry "$file"
  done
  boot 6.1,6.12
}

publish_set() {
  code_blocks toml /matrix/ci.md >/image/work/team.toml
  says "team sign warns about containers" 'cannot run in a default container' \
    container '.process.args = ["sh", "-ec"]' 'safehouse team init acme; cp team.toml acme
      safehouse team keygen key; safehouse team sign acme --key key'
  team_key=$(sed -n 2p /image/work/key.pub)
  mv /image/work/* "$served/"
}

start_servers() {
  ip link set lo up
  ip address add "$address/32" dev lo
  echo "$address ${hosts[*]}" | tee -a /etc/hosts >/image/etc/hosts
  cat /matrix/server.pem >/image/etc/ssl/certs/ca-certificates.crt
  (cd "$served" && exec python3 "$HERE/lib/ci_servers.py" "$address") &
  servers=$!
  eventually curl -f --cacert /matrix/server.pem https://policies.example.com/acme/team.toml
}

# use_seccomp PROFILE: with --cap-drop ALL, so without the rules that come with a capability.
use_seccomp() {
  jq 'del(.syscalls[] | select(.includes.caps))' "$1" >"$SCRATCH/profile.json"
  docker_defaults "$SCRATCH/profile.json"
}

# changed_job CHANGE ARGUMENT...: the page's `docker run`. As with --rm, no job sees an earlier one's state.
changed_job() {
  rm -rf /image/home/agent/.local/state/safehouse
  : >"$served/records"
  : >"$served/requests"
  container '.process.capabilities = {} | .process.noNewPrivileges = true
    | del(.linux.namespaces[] | select(.type == "network"))
    | .process.env += ["TOKEN=real-key", "TEAM_KEY='"$team_key"'"]
    | .process.args = ["sh", "/job.sh"] | '"$1" "${@:2}"
}

job() { changed_job . "$@"; }

received() { says "the collector has $1" "$2" tr -cd '[:print:]\n' <"$served/records"; }

call_api=(sh -c "curl -sS -H \"x-api-key: \$ANTHROPIC_API_KEY\" -w 'API %{http_code}\n' https://api.anthropic.com/api")

the_job() {
  local output status=0
  output=$(job sh -c "${call_api[2]}; curl -sS https://unlisted.example.com/api
    env; cat /proc/1/environ; exit 7" 2>&1) || status=$?
  verdict $((status != 7)) "the job exits as the agent did" "status $status: $output"
  says "an allowed host answers" '^API 200' echo "$output"
  says "another is refused" '^curl.* 403' echo "$output"
  equal "only the allowed one was reached, with the real key" "api.anthropic.com real-key" "$(<"$served/requests")"
  equal "the agent never saw that key" 0 "$(grep -c real-key <<<"$output")"
  received "the joining" 'safehouse\.team\.join'
  received "the refused host" '"target":"unlisted\.example\.com:443"'
  received "the session's end" 'safehouse\.session\.end'
  received "the job's own id" 'service\.instance\.id'
  succeeds "control: the refused host answers outside a session" \
    changed_job '.process.args = []' curl -f https://unlisted.example.com/api

  sed -i 's/^safehouse run/& --allow-host unlisted.example.com/' /image/job.sh
  exits "a launch that asks for more is refused" 125 job true
  received "the refused launch" 'forbidden by team acme'
  code_blocks bash /matrix/ci.md | sed 's/audit flush/& --timeout 2s/' >/image/job.sh
  touch "$served/outage"
  exits "the job fails if the collector is down" 1 job true
  rm "$served/outage"
  code_blocks bash /matrix/ci.md >/image/job.sh
}

# The workflow's lines from `team join` to `audit flush`, with a stand-in for the agent.
workflow_steps() {
  printf '#!/bin/sh\necho mended >notes\n' | install /dev/stdin /image/usr/local/bin/claude
  code_blocks yaml /matrix/ci.md | grep -E '^ *(run: )?(safehouse|printf|claude) ' | sed 's/run: //' >/image/steps.sh
  succeeds "the workflow's own commands work" \
    changed_job '.process.args = ["bash", "-e", "/steps.sh"] | .process.env += ["RUNNER_TEMP=/home/agent"]'
  says "they leave a patch" '^\+mended' cat /image/home/agent/agent.patch
  succeeds "and an untouched project" test ! -e /image/work/notes
}

guarantees() {
  local lacking="by-name-rules live-grants nested-sockets"
  [[ $(uname -r) != 6.1.* ]] || lacking="abstract-sockets $lacking processes"
  equal "it lacks what the page says" "$lacking" "$(changed_job '.process.args = []' safehouse doctor --json |
    jq -r '.guarantees[] | select(.holds | not).name' | sort | xargs)"
}

# needed WHAT CHANGE: Safehouse refuses the launch.
needed() {
  local output status=0
  output=$(changed_job "$2" "${call_api[@]}" 2>&1) || status=$?
  verdict $((status != 125)) "control: no launch $1 ($(grep '^safehouse:' <<<"$output" | tail -n 1))" \
    "status $status: $output"
}

load_profile() { /matrix/apparmor_parser --config-file /dev/null --quiet --skip-cache --replace; }

each_privilege() {
  local call
  load_profile </matrix/docker-default
  needed "under Docker's AppArmor profile" '.process.apparmorProfile = "docker-default"'
  sed 's/deny mount,/mount, pivot_root,/' /matrix/docker-default | load_profile
  says "a copy that allows mounts is enough" '^API 200' \
    changed_job '.process.apparmorProfile = "docker-default"' "${call_api[@]}"
  for call in $(jq -r '.syscalls[-1].names[]' "$SCRATCH/seccomp.json"); do
    needed "without $call" ".linux.seccomp.syscalls[-1].names -= [\"$call\"]"
  done
  use_seccomp /matrix/docker.json
  needed "under Docker's seccomp profile" .
}

inside() {
  local served=$SCRATCH/served team_key servers
  mkdir "$served"
  mount_image
  cp /usr/bin/curl /image/usr/bin/
  code_blocks bash /matrix/ci.md >/image/job.sh
  jq -f /matrix/seccomp.jq /matrix/docker.json >"$SCRATCH/seccomp.json"
  use_seccomp "$SCRATCH/seccomp.json"
  publish_set
  start_servers
  the_job
  workflow_steps
  guarantees
  each_privilege
  kill "$servers"
}
