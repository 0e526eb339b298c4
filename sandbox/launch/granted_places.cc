#include "sandbox/launch/granted_places.h"

#include "lib/policy/agent_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/prepare.h"

namespace safehouse {
namespace {

bool IsInUse(const v1::FileRule& rule, std::string_view search_path) {
  return rule.used_by().empty() ||
         std::any_of(rule.used_by().begin(), rule.used_by().end(), [&](const std::string& tool) {
           return FindProgram(tool, search_path).has_value();
         });
}

}  // namespace

void CreateGrantedDirectories(const ResolvedPolicy& resolution, DirectoryCreation which) {
  bool created = false;
  for (const v1::FileRule& rule : resolution.policy().files()) {
    // Inside, the folder above a private tree seems to exist, so other tools would not make it.
    if (Allows(rule, kAccessPrivate) && resolution.LacksFolder(rule.path())) {
      created = MakeDirectories(std::string(ParentOf(rule.path()))).has_value() || created;
    }
    // Only what exists can be masked.
    const bool masked = IsAgentDeny(rule);
    if (!rule.is_directory() || !(masked || Allows(rule, v1::ACCESS_WRITE)) ||
        !rule.pattern().empty() ||
        (which == DirectoryCreation::kWantedByName && rule.layer() < layer::kAgent)) {
      continue;
    }
    const ResolvedPath resolved = resolution.Resolve(rule.path());
    if (resolved.type != 0 || !resolved.links.empty() ||
        !resolution.evaluator().CanWrite(masked ? ParentOf(rule.path()) : rule.path()) ||
        !IsInUse(rule, resolution.search_path())) {
      continue;
    }
    // A folder that cannot be made is one that the tool could not have made either.
    created = MakeDirectories(HostPath(resolution.redirects(), rule.path())).has_value() || created;
  }
  if (created) resolution.ForgetProbes();
}

void CreateInitialFiles(const ResolvedPolicy& resolution) {
  for (const v1::InitialFile& initial : resolution.policy().initial_files()) {
    const ResolvedPath resolved = resolution.Resolve(initial.path());
    if (resolved.type != 0 || !resolved.links.empty() ||
        !resolution.evaluator().CanWrite(initial.path())) {
      continue;
    }
    const auto file =
        OpenFile(HostPath(resolution.redirects(), initial.path()), O_WRONLY | O_CREAT | O_EXCL);
    if (file) (void)WriteAll(file->get(), initial.content());
    resolution.ForgetProbes();
  }
}

Result<> MakeSessionDirectories(Launch& launch, v1::WardenSetup& setup) {
  const SessionFolder folder{Cat(TRY(RealPath("/tmp")), "/", SessionFolder::kPrefix, launch.id)};
  setup.set_temporary_directory(folder.path);
  setup.set_info_directory(folder.info);
  for (const std::string& path : {folder.path, folder.info, folder.temporary}) {
    if (mkdir(path.c_str(), 0700) != 0) return FailWithErrno("cannot create", path);
  }
  launch.resolution = WithSessionFolder(std::move(launch.resolution), folder);
  return {};
}

}  // namespace safehouse
