# shellcheck shell=bash
# A Debian 12 virtual machine with no network. Its disk is built once and never written to.

package_file() { echo "$BUILD"/packages/safehouse_*.deb; }

tarball_file() { echo "$BUILD"/packages/safehouse-*-linux-*.tar.gz; }

# bootstrap SUITE FOLDER [OPTION...], trusting dates as this machine's apt does.
bootstrap() {
  mmdebstrap --quiet --mode=root "${@:3}" \
    --aptopt="$(apt-config dump Acquire::Check-Valid-Until Acquire::Check-Date | tr '\n' ' ')" "$1" "$2"
}

guest_packages() {
  echo systemd-sysv libpam-systemd dbus-user-session udev kmod tiny-initramfs sudo procps git jq \
    linux-image-cloud-amd64 linux-image-6.12-cloud-amd64 runc python3 curl strace iproute2 \
    openssh-client sqlite3 make man-db e2fsprogs libprotobuf32 lsof git-lfs libnss-systemd
  dpkg-deb -f "$(package_file)" Depends | tr , '\n' | awk '{ print $1 }'
}

guest_unit() {
  cat <<'UNIT'
[Unit]
Wants=systemd-logind.service dbus.service systemd-user-sessions.service
After=systemd-logind.service systemd-user-sessions.service
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate
[Service]
ExecStart=sh -c 'exec >/dev/ttyS1 2>&1; modprobe -a virtio_pci virtio_blk && tar -xf /dev/vda -C / \
  && sh /matrix/start; echo "exit $$?"; stty -F /dev/ttyS1 sane'
UNIT
}

build_guest() {
  local root=$SCRATCH/guest wanted
  wanted=$(guest_packages | xargs)
  touch "$CACHE/guest.packages"
  guest_unit | cmp -s - "$CACHE/guest.unit" || : >"$CACHE/guest.packages"
  xargs -n 1 <<<"$wanted" | grep -vxFf <(xargs -n 1 <"$CACHE/guest.packages") >/dev/null || return 0
  echo "building the guest's disk in $CACHE"
  bootstrap bookworm "$root" --variant=apt --include="$wanted"
  chroot "$root" useradd --create-home --shell /bin/bash dev
  echo 'dev ALL=NOPASSWD: ALL' >"$root/etc/sudoers.d/dev"
  echo guest >"$root/etc/hostname"
  echo '127.0.0.1 localhost guest' >"$root/etc/hosts"
  guest_unit >"$root/etc/systemd/system/matrix.service"
  cp "$root"/boot/vmlinuz-6.1.* "$CACHE/linux-6.1"
  cp "$root"/boot/vmlinuz-6.12.* "$CACHE/linux-6.12"
  rm -f "$CACHE/guest.ext4"
  mke2fs -q -t ext4 -d "$root" "$CACHE/guest.ext4" 3G >/dev/null
  { echo "$wanted" && sed -n 's/^Package: //p' "$root/var/lib/dpkg/status"; } >"$CACHE/guest.packages"
  guest_unit >"$CACHE/guest.unit"
}

# carry FILE [PATH]: the next guest finds it at that path, by default in /matrix.
carry() {
  local target=$SCRATCH/payload${2:-/matrix/${1##*/}}
  mkdir -p "${target%/*}"
  cp -aT "$1" "$target"
}

# At fixed addresses, a library is translated once and not for each process.
spare_the_emulator=(norandmaps mitigations=off cryptomgr.notests init_on_alloc=0 nowatchdog
  systemd.mask={ldconfig,systemd-udev-trigger,systemd-journal-catalog-update,systemd-sysusers}.service)

# run_guest NUMBER KERNEL [PARAMETER...]
run_guest() {
  local console=$BUILD/matrix/$ENTRY.$1.console disks=() disk
  # Linux 6.12 numbers NVMe disks in no fixed order, so only the root is one. These are vda and vdb.
  for disk in "$SCRATCH/payload.tar" "$SCRATCH/extra.ext4"; do
    [[ ! -f $disk ]] || disks+=(-drive "file=$disk,format=raw,if=virtio,snapshot=on")
  done
  # With -icount the guest's clock goes by its own work, so a busy host makes nothing time out there.
  timeout 3600 qemu-system-x86_64 -accel tcg -nic none -m 2G -icount shift=1 \
    -nodefaults -display none -no-reboot -serial "file:$console" -serial stdio \
    -drive "file=$CACHE/guest.ext4,format=raw,if=none,id=root,snapshot=on" \
    -device nvme,serial=root,drive=root "${disks[@]}" -kernel "$CACHE/linux-$2" \
    -append "root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 ${spare_the_emulator[*]} \
      systemd.unit=matrix.service systemd.setenv=GUEST=$1 sysctl.kernel.yama.ptrace_scope=1 ${*:3}" |
    sed -u 's/\r$//' | tee "$SCRATCH/output.$1" | sed -u "s/\$/  [$2]/"
  equal "the guest ran to the end (see $console)" "exit 0" "$(tail -n 1 "$SCRATCH/output.$1")"
}

# boot KERNEL[,KERNEL...] [PARAMETER...]: runs the entry's `inside` on each at once, as root, with the
# .deb at hand. GUEST counts them from 0. $SCRATCH/extra.ext4, if any, is for mount_extra_disk.
boot() {
  local kernel guests=() guest
  mkdir -p "$CACHE" "$BUILD/matrix"
  build_guest
  carry "$HERE" /matrix/tests/matrix
  carry "$(package_file)" /matrix/safehouse.deb
  echo "exec /matrix/tests/matrix/call $ENTRY inside" >"$SCRATCH/payload/matrix/start"
  (cd "$SCRATCH/payload" && find . ! -type d | tar -cf ../payload.tar -T -)
  for kernel in ${1//,/ }; do
    run_guest "${#guests[@]}" "$kernel" "${@:2}" &
    guests+=($!)
  done
  for guest in "${guests[@]}"; do wait "$guest"; done
}

# These run in the guest.
install_package() {
  echo "-- $(uname -r), with $(</sys/kernel/security/lsm)"
  succeeds "dpkg installs the package" dpkg -i /matrix/safehouse.deb
}

mount_extra_disk() { mount /dev/vdb "$1"; }

unpack_tarball() {
  mkdir "$1"
  tar -xzf /matrix/safehouse.tar.gz -C "$1" --strip-components=1
  PATH=$1/bin:$PATH
}

# logged_in FUNCTION [ARGUMENT...]: as the user `dev`, through PAM, which starts that user's systemd.
logged_in() { runuser -l dev -c "$HERE/call $ENTRY $*"; }
