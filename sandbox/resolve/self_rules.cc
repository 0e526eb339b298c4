#include "sandbox/resolve/self_rules.h"

#include "lib/ipc/copy_folder.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/passes.h"

namespace safehouse {
namespace {

void Lock(ResolutionDraft& draft, uint32_t access, std::string_view path, bool is_directory,
          std::string_view reason) {
  v1::FileRule rule =
      MakeRule(v1::FileRule::DENY, access, path, layer::kLocked, MakeOrigin(kSelfSource, reason));
  rule.set_locked(true);
  rule.set_is_directory(is_directory);
  draft.Add(std::move(rule));
}

Strings Distinct(Strings paths) {
  std::sort(paths.begin(), paths.end());
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  return paths;
}

Strings ServiceDirectories(const Locations& locations, v1::Platform platform) {
  const std::string& home = locations.home;
  if (platform == v1::PLATFORM_DARWIN) return {JoinPath(home, "Library/LaunchAgents")};
  const std::string_view config = ParentOf(locations.config_directory);
  return Distinct({JoinPath(config, "systemd"), JoinPath(home, ".config/systemd"),
                   JoinPath(home, ".local/share/systemd"), JoinPath(config, "environment.d")});
}

}  // namespace

Result<> ResolveSelf(ResolutionDraft& draft) {
  const Locations& locations = draft.options().locations;
  const v1::Platform platform = draft.policy().platform();
  Strings closed = KnownStateDirectories(locations);
  if (platform == v1::PLATFORM_DARWIN) {
    closed.push_back(JoinPath(locations.home, "Library/Application Support/safehouse"));
    closed.push_back(JoinPath(locations.home, copy::kDarwinWorkFolder));
  }
  closed.push_back(locations.config_directory);
  closed.push_back(JoinPath(locations.home, ".config/safehouse"));
  for (const std::string& directory : Distinct(closed)) {
    Lock(draft, kDenyAll, directory, true, "Safehouse's state and configuration");
  }
  for (const std::string& directory : ServiceDirectories(locations, platform)) {
    Lock(draft, kDenyWrite, directory, true, "What is in here starts at login, unconfined");
  }
  Lock(draft, kDenyWrite, MachineConfigDirectory(), false, "This machine's team enrolment");

  const std::string prefix = TRY(InstallPrefix());
  for (const char* program : {"bin/safehouse", "bin/safehoused", "libexec/safehouse"}) {
    Lock(draft, kDenyWrite, JoinPath(prefix, program), false, "Safehouse's own programs");
  }
  // A wrapped MCP server starts the client inside the session.
  for (const std::string& program :
       {std::string("bin/safehouse"), Cat("libexec/safehouse/", kCommandsProgram)}) {
    draft.Add(MakeRule(v1::FileRule::ALLOW, kGrantRead, JoinPath(prefix, program), layer::kBase,
                       MakeOrigin(kSelfSource, "Wrapped commands start it")));
  }

  Strings files = draft.options().governing_files;
  files.insert(files.end(), draft.policy().sources().begin(), draft.policy().sources().end());
  for (const std::string& file : Distinct(files)) {
    Lock(draft, kDenyWrite, file, false, "A launch reads it as policy or environment");
  }
  return {};
}

bool IsOwnDirectoryRule(const v1::FileRule& rule) {
  return rule.effect() == v1::FileRule::DENY && rule.is_directory() &&
         rule.origin().source() == kSelfSource;
}

}  // namespace safehouse
