# Adds to Docker's default seccomp profile the calls that an allowlist needs. See docs/ci.md.
#
#   jq -f packaging/container/seccomp.jq default.json >seccomp.json
#
# Every process of the container can then make a user namespace and mount things in it, which
# exposes more of the kernel. Inside a session, Safehouse's own filter refuses the mounts again.
.syscalls += [{
  action: "SCMP_ACT_ALLOW",
  names: [
    "unshare", "setns",
    "fsopen", "fsconfig", "fsmount", "open_tree", "move_mount", "mount_setattr",
    "mount", "pivot_root", "umount2"
  ]
}]
