#include "sandbox/launch/granted_places.h"

#include "lib/policy/agent_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/installed_tools.h"
#include "sandbox/resolve/prepare.h"

namespace safehouse {

void CreateGrantedDirectories(const ResolvedPolicy& resolution, DirectoryCreation which) {
  bool created = false;
  InstalledTools tools(resolution.search_path());
  for (const v1::FileRule& rule : resolution.policy().files()) {
    // Inside, the folder above a private tree seems to exist, so other tools would not make it.
    if (Allows(rule, kAccessPrivate) && resolution.LacksFolder(rule.path())) {
      created = MakeDirectories(std::string(ParentOf(rule.path()))).has_value() || created;
    }
    // Only what exists can be masked.
    const bool masked = IsAgentDeny(rule);
    // A tool insists on such a folder, and the session may not make it.
    const bool is_expected = rule.effect() == v1::FileRule::ALLOW && IsBuiltIn(rule.origin()) &&
                             !Allows(rule, v1::ACCESS_WRITE) && !rule.used_by().empty();
    const bool is_wanted =
        (masked || Allows(rule, v1::ACCESS_WRITE)) &&
        (which != DirectoryCreation::kWantedByName || rule.layer() >= layer::kAgent);
    if (!rule.is_directory() || !rule.pattern().empty() || !(is_expected || is_wanted)) {
      continue;
    }
    const ResolvedPath resolved = resolution.Resolve(rule.path());
    if (resolved.type != 0 || !resolved.links.empty() ||
        !(is_expected ||
          resolution.evaluator().CanWrite(masked ? ParentOf(rule.path()) : rule.path())) ||
        !tools.Uses(rule)) {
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
