#include <sched.h>
#include <sys/xattr.h>

#include <csignal>
#include <cstdio>

#include "lib/base/process.h"
#include "lib/ipc/copy_folder.h"
#include "sandbox/launch/copy_overlay.h"
#include "sandbox/linux/kernel_features.h"
#include "sandbox/linux/mount_calls.h"
#include "sandbox/linux/namespaces.h"

namespace safehouse {
namespace {

// The host's later mounts still arrive, as the warden expects, and ours never leave.
Result<> EnterOuterNamespaces() {
  if (TRY(EnterUserNamespace(CLONE_NEWNS))) return {};
  return FailWithErrno("cannot create a user namespace");
}

Result<> MountOverUpper(const std::string& upper, const std::string& lower,
                        const std::string& scratch, const std::string& source) {
  // Unless it is volatile, each copy-up waits for the disk, and its end for the whole file system.
  MountOptions options{{"source", source}, {"userxattr", ""}, {"volatile", ""}};
  std::vector<UniqueFd> layers;
  for (const auto& [option, path] : {std::pair("upperdir", upper), std::pair("lowerdir", lower),
                                     std::pair("workdir", scratch)}) {
    layers.push_back(TRY(OpenFile(path, O_PATH | O_DIRECTORY | O_NOFOLLOW)));
    // An option is short, and gives commas and colons a meaning.
    options.emplace_back(option, Cat("/proc/self/fd/", layers.back().get()));
  }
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
  TRY(MountOverUpper("upper", "lower", "scratch", "trial"));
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

bool SucceedsInChild(const std::function<Result<>()>& attempt) {
  // Whoever started us may have had children ignored, which leaves no status to wait for.
  const auto earlier = signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child == 0) _exit(attempt() ? 0 : 1);
  const bool succeeded = child > 0 && WaitForExit(child) == 0;
  signal(SIGCHLD, earlier);
  return succeeded;
}

}  // namespace

bool CanRunOnCopy() {
  // A mistake in SAFEHOUSE_WITHOUT is reported later.
  const Result<KernelFeatures> features = ExpectedFeatures();
  return !features || (features->has_mounts() && SucceedsInChild(EnterOuterNamespaces));
}

bool OverlayWorksIn(const std::string& folder) {
  return SucceedsInChild([&] { return TryOverlay(folder); });
}

Result<> EnterOverlay(const v1::CopyResponse& copy) {
  TRY(EnterOuterNamespaces());
  const v1::CopyInfo& info = copy.info();
  return MountOverUpper(info.project().copy(), info.overlay().lower(), info.overlay().scratch(),
                        Cat(copy::kOverlaySourcePrefix, copy.id()));
}

}  // namespace safehouse
