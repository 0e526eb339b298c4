# shellcheck shell=bash
# A stand-in for WSL2, on Linux 6.1: its binfmt_misc entry, interop socket, drive, PATH and listener.

outside() {
  mke2fs -q -t ext4 -O casefold "$SCRATCH/extra.ext4" 16M >/dev/null
  boot 6.1
}

profile=/mnt/c/Users/Dev

become_wsl() {
  mkdir -p /mnt/c /mnt/wsl
  mount -t tmpfs drvfs /mnt/c
  mkdir -p /mnt/c/Windows/System32 "/mnt/c/Program Files/Tool" "$profile/project"
  install "$HERE/wsl/program.py" /mnt/c/Windows/System32/cmd.exe
  echo private >"$profile/notes.txt"
  chown -R dev: /mnt/c
  mkdir /mnt/d
  mount_extra_disk /mnt/d
  install -d -o dev /mnt/d/project
  chattr +F /mnt/d/project
  echo '# written by WSL' >/mnt/wsl/resolv.conf
  ln -sf /mnt/wsl/resolv.conf /etc/resolv.conf
  cp -L /usr/bin/python3 /init
  # With F the kernel keeps /init open, so it runs even where no /init is mounted.
  echo ':WSLInterop:M::MZ::/init:PF' >/proc/sys/fs/binfmt_misc/register
}

windows_is_closed() {
  export WSL_INTEROP=/run/WSL/1_interop PATH="$PATH:/mnt/c/Windows/System32:/mnt/c/Program Files/Tool"
  enter_project
  cp /mnt/c/Windows/System32/cmd.exe own.exe
  says "a Windows program on PATH does not start" 'cmd.exe: (not found|Permission denied)' \
    safehouse run -- sh -c cmd.exe
  succeeds "though it does outside" sh -c cmd.exe
  refused "nor one in the project" ./own.exe
  says "though the kernel does run /init for it" '/init is running' safehouse run -- ./own.exe
  refused "nor with the whole environment" ./own.exe --env
  refused "nor with / readable" ./own.exe --env --add-dirs-ro /
  exits "nor as the command itself" 1 safehouse run -- cmd.exe
  refused "the drive cannot be read" "cat $profile/notes.txt"
  refused "nor with / readable" "cat $profile/notes.txt" --add-dirs-ro /
  refused "nor written" "echo x >$profile/start.bat"
  succeeds "name lookup has its settings" safehouse run -- cat /etc/resolv.conf
  cd "$profile/project" || return
  succeeds "a project on the drive works" safehouse run -- sh -c 'echo 1 >f && cat f'
  refused "and its neighbours stay closed" "cat ../notes.txt"
}

letter_case_is_owned_up_to() {
  cd /mnt/d/project || return
  echo private >notes
  equal "control: the drive ignores letter case" private "$(<NOTES)"
  says "a launch there warns" 'ignores letter case' safehouse run -- true
  says "and has on record what it lacks" 'lacking.*nested-denies' safehouse sessions show last
  exits "a deny of the user's refuses the run" 125 safehouse run --deny notes -- true
  printf '[files]\ndeny = ["/**/*.p12"]\n' >~/anywhere.toml
  exits "so does a pattern that starts above" 125 safehouse run --policy ~/anywhere.toml -- true
  mkdir -p docs/tax
  enter_project
  exits "and a grant in another spelling" 125 safehouse run --deny /mnt/d/project/docs/tax \
    --add-dirs-ro /mnt/d/project/DOCS -- true
  succeeds "control: that grant alone" safehouse run --add-dirs-ro /mnt/d/project/DOCS -- true
}

under_init() { python3 "$HERE/wsl/init.py" "$1" "$HERE/call" wsl logged_in "${@:2}"; }

inside() {
  install_package
  become_wsl
  echo "-- with NAT"
  under_init nat windows_is_closed
  under_init nat letter_case_is_owned_up_to
  echo "-- with mirrored networking, which takes the listener"
  under_init mirrored windows_is_closed
  under_init mirrored main_job denial-log nested-sockets abstract-sockets
  echo "-- without FUSE too"
  chmod 600 /dev/fuse
  under_init mirrored windows_is_closed
}
