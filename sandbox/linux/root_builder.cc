#include "sandbox/linux/root_builder.h"

#include <sys/mount.h>
#include <sys/syscall.h>

#include "lib/policy/rules.h"
#include "sandbox/launch/inherited.h"
#include "sandbox/linux/mount_calls.h"
#include "sandbox/linux/replaced_files.h"

namespace safehouse {
namespace {

class RootBuilder {
 public:
  RootBuilder(const ResolvedPolicy& resolution, const MountPlan& plan, bool own_processes)
      : resolution_(resolution), plan_(plan), own_processes_(own_processes) {}

  Result<BuiltRoot> Build(UniqueFd fuse_mount) {
    const std::string directory = RealPath(".").value_or("/");
    TRY(MakeRoot(std::move(fuse_mount)));
    for (const auto& [path, mount] : plan_.table.mounts()) {
      if (Result<> placed = path == "/" ? Result<>() : Place(mount); !placed) {
        return Fail(Cat("cannot set up ", path, " in the sandbox: ", placed.error().cause),
                    "run `safehouse doctor`");
      }
      // Before the masks inside it, which its twin would copy.
      if (mount.kind() == v1::Mount::WRITABLE) TRY(GuardNamesIn(path));
    }
    for (const std::string& path : plan_.passages) TRY(MakeRoomFor(path, S_IFDIR, true));
    for (const auto& [path, target] : plan_.links) TRY(Replicate(path, target));
    for (const auto& [path, content] : ReplacedFiles(resolution_)) TRY(Adopt(path, content));
    TRY(MakeReadOnly(devices_.get()));
    if (plan_.tier == v1::TIER_BINDS_ONLY) TRY(MakeReadOnly(root_.get()));
    TRY(Pivot(directory));
    return std::move(built_);
  }

 private:
  UniqueFd Inside(std::string_view path) const { return OpenBeneath(root_.get(), path); }

  Result<> AttachAt(int mount, std::string_view path) const {
    const UniqueFd target = Inside(path);
    if (!target) return FailWithErrno("cannot find its place");
    return AttachMount(mount, target.get());
  }

  // The new root is mounted over the old one, which stays reachable through `host_`.
  Result<> MakeRoot(UniqueFd fuse_mount) {
    host_ = TRY(OpenFile("/", O_PATH | O_DIRECTORY));
    root_ = plan_.tier == v1::TIER_FULL ? std::move(fuse_mount)
                                        : TRY(NewFileSystem("tmpfs", {{"mode", "111"}}));
    TRY(AttachMount(root_.get(), host_.get()));
    if (plan_.tier == v1::TIER_BINDS_ONLY) TRY(MakeMountPoint(root_.get(), "dev", S_IFDIR, 0111));
    UniqueFd hidden = TRY(NewFileSystem("tmpfs", {{"mode", "700"}}));
    TRY(AttachAt(hidden.get(), "/dev"));
    built_.staging = TRY(StagingMount::Create(std::move(hidden), root_.get(), plan_.tier));
    return {};
  }

  // Makes sure that there is something at `path` to mount on, or to pass through.
  Result<> MakeRoomFor(const std::string& path, mode_t type, bool is_passage = false) {
    const v1::Mount& holder = plan_.table.Holding(is_passage ? path : ParentOf(path));
    if (holder.kind() == v1::Mount::ROOT) return built_.staging.AddToRoot(path, type);
    if (holder.kind() != v1::Mount::PRIVATE && holder.path() != "/dev") return {};
    return MakeMountPoint(Inside(holder.path()).get(), RelativeTo(path, holder.path()), type, 0755);
  }

  Result<> Place(const v1::Mount& mount) {
    const std::string& path = mount.path();
    TRY(MakeRoomFor(path, mount.type()));
    if (path == "/dev") return PlaceDevices();
    if (path == "/proc") return PlaceProcesses();
    if (mount.kind() == v1::Mount::PRIVATE) return PlacePrivateTree(path);
    if (mount.kind() != v1::Mount::ROOT) {
      return Bind(HostPath(resolution_.redirects(), path), path,
                  {.read_only = mount.kind() != v1::Mount::WRITABLE,
                   .recursive = true,
                   .devices = IsWithin(path, "/dev") && !IsWithin(path, "/dev/shm")});
    }
    const UniqueFd target = Inside(path);
    // A file that went away since the plan needs no mask.
    if (!target) return errno == ENOENT ? Result<>() : FailWithErrno("cannot find it");
    TRY(built_.staging.Mask(path, mount.type(), target.get()));
    return NeedsSealing(mount) ? built_.staging.Seal(path) : Result<>();
  }

  // Git would take the files of an empty folder for deleted, and commit that.
  bool NeedsSealing(const v1::Mount& mask) const {
    if (plan_.tier == v1::TIER_FULL || mask.type() != S_IFDIR ||
        plan_.table.Holding(ParentOf(mask.path())).kind() != v1::Mount::WRITABLE)
      return false;
    // A refused `cd` goes unrecorded, so our own denies, which name nothing tracked, stay empty.
    const v1::FileRule* deny = resolution_.evaluator().Decide(v1::ACCESS_READ, mask.path()).rule;
    if (deny == nullptr || IsBuiltIn(deny->origin())) return false;
    const auto next = plan_.table.mounts().lower_bound(mask.path() + "/");
    return next == plan_.table.mounts().end() || !IsWithin(next->first, mask.path());
  }

  Result<> Bind(const std::string& source_path, const std::string& path, CloneOptions options) {
    const UniqueFd source = OpenBeneath(host_.get(), source_path);
    if (!source) return errno == ENOENT ? Result<>() : FailWithErrno("cannot open", source_path);
    const UniqueFd bind = TRY(CloneMount(source.get(), options));
    return AttachAt(bind.get(), path);
  }

  Result<> PlacePrivateTree(const std::string& path) {
    const UniqueFd tree = TRY(NewFileSystem("tmpfs", {{"mode", "1777"}}));
    TRY(AttachAt(tree.get(), path));
    // A copy without submounts, so that the warden never walks into its own FUSE tree.
    built_.private_trees.emplace_back(path, TRY(CloneMount(tree.get())));
    return {};
  }

  Result<> PlaceProcesses() {
    if (own_processes_) {
      const UniqueFd processes = TRY(NewFileSystem("proc", {}));
      TRY(AttachAt(processes.get(), "/proc"));
    } else {
      TRY(Bind("/proc", "/proc", {.recursive = true}));
    }
    // Root owns these even without capabilities.
    const char* controls =
        getuid() == 0 ? "sys sysrq-trigger irq bus fs acpi scsi asound driver" : "sys";
    for (const std::string_view name : Split(controls, ' ')) {
      const UniqueFd control = Inside(JoinPath("/proc", name));
      if (!control) continue;
      const UniqueFd bind = TRY(CloneMount(control.get(), {.read_only = true, .recursive = true}));
      TRY(AttachMount(bind.get(), control.get()));
    }
    return {};
  }

  Result<> BindDevice(const std::string& source, std::string_view name) {
    TRY(MakeMountPoint(devices_.get(), name, S_IFREG, 0755));
    return Bind(source, JoinPath("/dev", name), {.read_only = true, .devices = true});
  }

  Result<> PlaceDevices() {
    devices_ = TRY(NewFileSystem("tmpfs", {{"mode", "755"}}));
    TRY(AttachAt(devices_.get(), "/dev"));
    for (const char* name : {"null", "zero", "full", "random", "urandom", "tty"}) {
      TRY(BindDevice(JoinPath("/dev", name), name));
    }
    // The user's other terminals stay out. This one gets a name that ttyname(3) will find.
    if (const std::string terminal = TerminalPath(); terminal.starts_with("/dev/")) {
      TRY(BindDevice(terminal, "console"));
    }
    TRY(MakeMountPoint(devices_.get(), "pts", S_IFDIR, 0755));
    const UniqueFd terminals =
        TRY(NewFileSystem("devpts", {{"mode", "620"}, {"ptmxmode", "666"}}, /*devices=*/true));
    TRY(AttachAt(terminals.get(), "/dev/pts"));
    for (const auto& [name, target] :
         {std::pair("ptmx", "pts/ptmx"), std::pair("fd", "/proc/self/fd"),
          std::pair("stdin", "/proc/self/fd/0"), std::pair("stdout", "/proc/self/fd/1"),
          std::pair("stderr", "/proc/self/fd/2")}) {
      if (symlinkat(target, devices_.get(), name) != 0) return FailWithErrno("cannot link", name);
    }
    const std::string_view info = BaseName(kInfoDirectoryInside);
    TRY(MakeMountPoint(devices_.get(), info, S_IFDIR, 0755));
    built_.info_directory = TRY(CloneMount(OpenBeneath(devices_.get(), info).get()));
    return {};
  }

  Result<> GuardNamesIn(const std::string& bind) const {
    for (auto name = plan_.rename_guards.lower_bound(bind + "/");
         name != plan_.rename_guards.end() && IsWithin(*name, bind); ++name) {
      if (plan_.table.Holding(*name).path() != bind) continue;
      TRY(built_.staging.GuardName(root_.get(), bind, *name));
    }
    return {};
  }

  Result<> Replicate(const std::string& path, const std::string& target) {
    const std::string parent(ParentOf(path));
    const v1::Mount& holder = plan_.table.Holding(parent);
    const bool in_skeleton = holder.kind() == v1::Mount::ROOT && plan_.tier == v1::TIER_BINDS_ONLY;
    if (!in_skeleton && holder.kind() != v1::Mount::PRIVATE) return {};
    TRY(MakeRoomFor(parent, S_IFDIR, true));
    const UniqueFd folder =
        in_skeleton ? OpenBeneath(built_.staging.root(), parent) : Inside(parent);
    const std::string name(BaseName(path));
    if (symlinkat(target.c_str(), folder.get(), name.c_str()) != 0 && errno != EEXIST) {
      return FailWithErrno("cannot link", path);
    }
    return {};
  }

  // Shows a copy that we own in place of one of root's files.
  Result<> Adopt(const std::string& path, std::string_view content) const {
    const std::string name = StableDigest(path);
    const UniqueFd copy = OpenBeneath(built_.staging.fd(), name, O_WRONLY | O_CREAT, 0444);
    const UniqueFd target = Inside(path);
    if (!copy || !target) return {};
    TRY(WriteAll(copy.get(), content));
    const UniqueFd bind = TRY(CloneMount(copy.get(), {.read_only = true}));
    return AttachMount(bind.get(), target.get());
  }

  Result<> Pivot(const std::string& directory) const {
    // The old root ends up on top of the new one, from where it is taken off.
    if (fchdir(root_.get()) != 0 || syscall(SYS_pivot_root, ".", ".") != 0 ||
        umount2(".", MNT_DETACH) != 0) {
      return FailWithErrno("cannot enter the sandbox's root", {}, "run `safehouse doctor`");
    }
    if (chdir(directory.c_str()) != 0) {
      return FailWithErrno("cannot enter", directory, "start from a directory that is granted");
    }
    return {};
  }

  const ResolvedPolicy& resolution_;
  const MountPlan& plan_;
  const bool own_processes_;
  UniqueFd host_;
  UniqueFd root_;
  UniqueFd devices_;
  BuiltRoot built_;
};

}  // namespace

Result<BuiltRoot> BuildRoot(const ResolvedPolicy& resolution, const MountPlan& plan,
                            UniqueFd fuse_mount, bool own_processes) {
  return RootBuilder(resolution, plan, own_processes).Build(std::move(fuse_mount));
}

}  // namespace safehouse
