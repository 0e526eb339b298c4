# Turns `runc spec` into what Docker would start. $docker is its default seccomp profile, and $image
# the image's configuration.
def capabilities:
  "CHOWN DAC_OVERRIDE FSETID FOWNER MKNOD NET_RAW SETGID SETUID SETFCAP SETPCAP NET_BIND_SERVICE SYS_CHROOT KILL AUDIT_WRITE"
  | split(" ") | map("CAP_" + .);

def applies:
  ((.includes.arches // ["amd64"]) | index("amd64"))
  and ((.excludes.arches // []) | index("amd64") | not)
  and ((.includes.caps // []) - capabilities == [])
  and ((.excludes.caps // []) as $caps | $caps - capabilities == $caps);

.root = {path: "/image"}
| .mounts += [{destination: "/matrix", source: "/matrix", type: "bind", options: ["bind", "ro"]}]
| .process += {
    terminal: false,
    noNewPrivileges: false,
    rlimits: [],
    user: {uid: 1000, gid: 1000},
    cwd: $image[0].WorkingDir,
    env: ["PATH=/usr/local/bin:/usr/bin:/bin"],
    args: $image[0].Entrypoint,
    capabilities: {bounding: capabilities, effective: capabilities, permitted: capabilities}
  }
| .linux.seccomp = {
    defaultAction: $docker[0].defaultAction,
    architectures: ["SCMP_ARCH_X86_64", "SCMP_ARCH_X86", "SCMP_ARCH_X32"],
    syscalls: [$docker[0].syscalls[] | select(applies) | {names, action, args, errnoRet}]
  }
