#include <sched.h>
#include <sys/xattr.h>

#include <cstdio>

#include "client/launch/copy_overlay.h"
#include "common/process.h"
#include "copy/work_folder.h"
#include "sandbox/linux/mount_calls.h"

namespace safehouse {
namespace {

// The host's later mounts still arrive, as the warden expects, and ours never leave.
Result<> EnterOuterNamespaces() {
  const std::string user = Cat(getuid(), " ", getuid(), " 1");
  const std::string group = Cat(getgid(), " ", getgid(), " 1");
  if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) {
    return FailWithErrno("cannot create a user namespace");
  }
  for (const auto& [name, text] : {std::pair("setgroups", std::string("deny")),
                                   std::pair("uid_map", user), std::pair("gid_map", group)}) {
    const UniqueFd file = TRY(OpenFile(Cat("/proc/self/", name), O_WRONLY));
    TRY(WriteAll(file.get(), text));
  }
  return {};
}

Result<> MountOverUpper(const std::string& upper, const std::string& lower,
                        const std::string& scratch, MountOptions options) {
  std::vector<UniqueFd> layers;
  for (const auto& [option, path] : {std::pair("upperdir", upper), std::pair("lowerdir", lower),
                                     std::pair("workdir", scratch)}) {
    layers.push_back(TRY(OpenFile(path, O_PATH | O_DIRECTORY | O_NOFOLLOW)));
    // An option is short, and gives commas and colons a meaning.
    options.emplace_back(option, Cat("/proc/self/fd/", layers.back().get()));
  }
  options.emplace_back("userxattr", "");
  const UniqueFd overlay = TRY(NewFileSystem("overlay", options));
  return AttachMount(overlay.get(), layers[0].get());
}

// The kernel also mounts on file systems that lack what renaming and removing need.
Result<> TryOverlay(const std::string& folder) {
  if (chdir(folder.c_str()) != 0) return FailWithErrno("cannot enter", folder);
  for (const char* name : {"lower/old", "upper", "scratch"}) TRY(MakeDirectories(name));
  TRY(OpenFile("lower/old/file", O_WRONLY | O_CREAT));
  const UniqueFd beneath = TRY(OpenFile("upper", O_PATH | O_DIRECTORY));
  TRY(EnterOuterNamespaces());
  // Volatile, or its end would wait for the whole file system to be flushed.
  TRY(MountOverUpper("upper", "lower", "scratch", {{"volatile", ""}}));
  if (rename("upper/old/file", "upper/moved") != 0 || rmdir("upper/old") != 0 ||
      mkdir("upper/old", 0700) != 0) {
    return FailWithErrno("cannot use an overlay");
  }
  const UniqueFd remade = OpenBeneath(beneath.get(), "old", O_RDONLY | O_DIRECTORY);
  if (fgetxattr(remade.get(), copy::kOpaqueAttribute, nullptr, 0) != 1) {
    return FailWithErrno("cannot read an overlay's marks");
  }
  return EnterOuterNamespaces();  // as the session will
}

}  // namespace

bool OverlayWorksIn(const std::string& folder) {
  const pid_t child = fork();
  if (child == 0) _exit(TryOverlay(folder) ? 0 : 1);
  return child > 0 && WaitForExit(child) == 0;
}

Result<> EnterOverlay(const v1::CopyResponse& copy) {
  TRY(EnterOuterNamespaces());
  const v1::CopyInfo& info = copy.info();
  return MountOverUpper(info.project().copy(), info.overlay().lower(), info.overlay().scratch(),
                        {{"source", Cat(copy::kOverlaySourcePrefix, copy.id())}});
}

}  // namespace safehouse
