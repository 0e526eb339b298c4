# shellcheck shell=bash
# The example Containerfile, built by buildah, and started in a guest by runc as Docker would.

build_image() {
  local buildah=(buildah --root "$SCRATCH/images" --runroot "$SCRATCH/run" --storage-driver vfs) name
  [[ -f $CACHE/base.tar ]] || bootstrap bookworm "$CACHE/base.tar" --variant=apt --include=jq
  name=$("${buildah[@]}" from scratch)
  "${buildah[@]}" add --quiet "$name" "$CACHE/base.tar" / >/dev/null
  "${buildah[@]}" commit --quiet --rm "$name" base >/dev/null
  succeeds "the Containerfile builds" "${buildah[@]}" build --isolation chroot --pull-never \
    --build-arg BASE=localhost/base -t agent -f "$ROOT/packaging/container/Containerfile" "$BUILD/packages"
  "${buildah[@]}" inspect --type image agent | jq .OCIv1.config >"$SCRATCH/image.json"
  name=$("${buildah[@]}" from --pull-never agent)
  mke2fs -q -t ext4 -d "$("${buildah[@]}" mount "$name")" "$SCRATCH/extra.ext4" 1G >/dev/null
}

# docker_source PATH: prints one file of Docker's source.
docker_source() {
  compgen -G "$SCRATCH/golang-*.deb" >/dev/null ||
    (cd "$SCRATCH" && apt-get download -qq -o APT::Sandbox::User=root golang-github-docker-docker-dev >&2)
  dpkg-deb --fsys-tarfile "$SCRATCH"/golang-*.deb | tar -xO --wildcards "*/$1"
}

carry_image() {
  mkdir -p "$CACHE"
  build_image
  docker_source profiles/seccomp/default.json >"$SCRATCH/docker.json"
  carry "$SCRATCH/image.json"
  carry "$SCRATCH/docker.json"
}

# These run in the guest.
mount_image() {
  mkdir /image
  mount_extra_disk /image
  touch /image/.dockerenv
}

# docker_defaults SECCOMP_PROFILE: what later containers start from.
docker_defaults() {
  rm -f "$SCRATCH/config.json"
  (cd "$SCRATCH" && runc spec)
  jq --slurpfile docker "$1" --slurpfile image /matrix/image.json \
    -f "$HERE/lib/docker.jq" "$SCRATCH/config.json" >"$SCRATCH/defaults.json"
}

# container CHANGE ARGUMENT...: CHANGE is a jq filter, applied to Docker's defaults.
container() {
  jq "$1"' | .process.args += $ARGS.positional' --args -- "${@:2}" \
    <"$SCRATCH/defaults.json" >"$SCRATCH/config.json"
  runc run --bundle "$SCRATCH" "matrix-$RANDOM" </dev/null
}
