# shellcheck shell=bash
# The example Containerfile, built by buildah and started by runc as Docker would, on both kernels.

outside() {
  carry_image
  boot 6.1,6.12
}

no_entrypoint='.process.args = []'

as_entrypoint() {
  echo private >/image/home/agent/closed
  chown 1000:1000 /image/home/agent/closed
  exits "control: it cannot make a user namespace" 1 container "$no_entrypoint" unshare --user true
  succeeds "control: the file is readable" container "$no_entrypoint" cat /home/agent/closed
  exits "as the entrypoint it runs the command" 7 container . sh -c 'echo 1 >made && exit 7'
  equal "which works in the project" 1 "$(</image/work/made)"
  says "a file outside is closed" 'Permission denied' container . cat /home/agent/closed
  says "the next container has that in its log" '"target":"/home/agent/closed"' \
    container "$no_entrypoint" safehouse denials --json
  equal "and both sessions as ended" "ended ended" \
    "$(container "$no_entrypoint" safehouse sessions --json | jq -r .state | xargs)"
  says "options may precede the command" '^abc$' \
    container '.process.env += ["KEY=abc"]' --env-pass KEY -- printenv KEY
}

warnings() {
  local doctor
  equal "doctor has no warning for the defaults" "" \
    "$(container "$no_entrypoint" safehouse doctor --json | jq -r '.warnings[].text')"
  # A socket of our own, with nothing behind it.
  python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).bind(sys.argv[1])' "$SCRATCH/socket"
  doctor=$(container "$no_entrypoint"' | .process.capabilities.bounding += ["CAP_SYS_ADMIN"]
    | .mounts += [{destination: "/run/docker.sock", source: "'"$SCRATCH"'/socket", options: ["bind"]},
                  {destination: "/host", source: "/home/dev", options: ["bind"]}]' \
    safehouse doctor 2>&1) || true
  for warning in 'has the Docker socket' 'is privileged' 'home directory is mounted'; do
    says "doctor warns: $warning" "$warning" echo "$doctor"
  done
  says "and of the host's whole root" 'home directory is mounted' container "$no_entrypoint"'
    | .mounts += [{destination: "/host", source: "/", options: ["bind"]}]' safehouse doctor
  install -d -o 1000 "$SCRATCH/volume/_data"
  equal "but not of a volume at HOME" "" "$(container "$no_entrypoint"'
    | .mounts += [{destination: "/home/agent", source: "'"$SCRATCH"'/volume/_data", options: ["bind"]}]' \
    safehouse doctor --json | jq -r '.warnings[].text')"
}

inside() {
  local signals="" sockets=nested-sockets job=("$HERE/call" container main_job)
  [[ $(uname -r) != 6.1.* ]] || signals=processes sockets="processes nested-sockets abstract-sockets"
  echo "-- $(uname -r)"
  mount_image
  docker_defaults /matrix/docker.json
  as_entrypoint
  warnings
  # shellcheck disable=SC2046,SC2086 # lists of words
  {
    container "$no_entrypoint" "${job[@]}" $(without_namespaces $signals)
    echo "-- with no seccomp profile, so with user namespaces, and a masked /proc"
    container "$no_entrypoint | del(.linux.seccomp)" "${job[@]}" $(without_fuse) $sockets
  }
}
