#include "sandbox/launch/granted_places.h"

#include "lib/policy/agent_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/self_rules.h"

namespace safehouse {
namespace {

constexpr std::string_view kSessionDirectoryPrefix = "safehouse-session-";

bool IsInUse(const v1::FileRule& rule, std::string_view search_path) {
  return rule.used_by().empty() ||
         std::any_of(rule.used_by().begin(), rule.used_by().end(), [&](const std::string& tool) {
           return FindProgram(tool, search_path).has_value();
         });
}

}  // namespace

void CreateGrantedDirectories(ResolvedPolicy& resolution, DirectoryCreation which) {
  bool created = false;
  for (const v1::FileRule& rule : resolution.policy().files()) {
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
        !IsInUse(rule, resolution.environment["PATH"])) {
      continue;
    }
    // A folder that cannot be made is one that the tool could not have made either.
    created = MakeDirectories(HostPath(resolution.redirects, rule.path())).has_value() || created;
  }
  if (created) resolution.ForgetProbes();
}

void CreateInitialFiles(ResolvedPolicy& resolution) {
  for (const v1::InitialFile& initial : resolution.policy().initial_files()) {
    const ResolvedPath resolved = resolution.Resolve(initial.path());
    if (resolved.type != 0 || !resolved.links.empty() ||
        !resolution.evaluator().CanWrite(initial.path())) {
      continue;
    }
    const auto file =
        OpenFile(HostPath(resolution.redirects, initial.path()), O_WRONLY | O_CREAT | O_EXCL);
    if (file) (void)WriteAll(file->get(), initial.content());
    resolution.ForgetProbes();
  }
}

Result<> MakeSessionDirectories(Launch& launch, v1::WardenSetup& setup) {
  const std::string parent = TRY(RealPath("/tmp"));
  const std::string name = Cat(kSessionDirectoryPrefix, launch.id);
  const std::string directory = JoinPath(parent, name);
  setup.set_temporary_directory(directory);
  setup.set_info_directory(directory + "/info");
  const std::string temporary = directory + "/tmp";
  for (const std::string& path : {directory, setup.info_directory(), temporary}) {
    if (mkdir(path.c_str(), 0700) != 0) return FailWithErrno("cannot create", path);
  }
  ResolvedPolicy& resolution = launch.resolution;
  const v1::Origin origin = MakeOrigin(kSelfSource, "Each session has a folder of its own");
  resolution.Add(MakeRule(v1::FileRule::ALLOW, kGrantWrite, temporary, layer::kBase, origin));
  resolution.Add(
      MakeRule(v1::FileRule::ALLOW, kGrantRead, setup.info_directory(), layer::kBase, origin));
  v1::FileRule others = MakeRule(v1::FileRule::DENY, kDenyAll, parent, layer::kLocked, origin);
  others.set_pattern(Cat(kSessionDirectoryPrefix, "*"));
  others.add_except(name);
  v1::FileRule info =
      MakeRule(v1::FileRule::DENY, kDenyWrite, setup.info_directory(), layer::kLocked, origin);
  for (v1::FileRule* rule : {&others, &info}) {
    rule->set_locked(true);
    resolution.Add(*rule);
  }
  for (const char* variable : {"TMP", "TEMP"}) resolution.environment.erase(variable);
  resolution.environment["TMPDIR"] = temporary;
  resolution.ForgetProbes();
  return {};
}

}  // namespace safehouse
