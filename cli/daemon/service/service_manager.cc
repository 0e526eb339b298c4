#include "cli/daemon/service/service_manager.h"

#include "lib/base/process.h"
#include "lib/base/quoting.h"

namespace safehouse {

ServiceManager::ServiceManager(ServiceKind kind, const Locations& locations,
                               std::string search_path)
    : is_launchd_(kind == ServiceKind::kLaunchd),
      search_path_(std::move(search_path)),
      name_(ServiceName(kind, locations)),
      plist_(ServicePaths(ServiceKind::kLaunchd, locations)[0]),
      domain_(Cat("gui/", getuid())) {}

Result<> ServiceManager::Run(Strings words) const {
  if (!is_launchd_) words.insert(words.begin(), "--user");
  words.insert(words.begin(), is_launchd_ ? "launchctl" : "systemctl");
  const std::string shown = ShellJoin(words);
  const auto program = FindProgram(words[0], search_path_);
  if (!program) return Fail(Cat(words[0], " is not installed"));
  words[0] = *program;
  const ProcessOutput output = TRY(CaptureProcess({.arguments = words, .directory = "/"}));
  if (output.status == 0) return {};
  return Fail(Cat("`", shown, "` failed: ", Trim(output.err)),
              "the daemon still starts on demand; `safehouse daemon uninstall` clears up");
}

Result<> ServiceManager::CheckPresent() const {
  if (is_launchd_ ? Run({"print", domain_}) : Run({"show-environment"})) return {};
  return Fail(is_launchd_ ? "launchd has no desktop login for this user, as over ssh"
                          : "no systemd user manager runs here, as in most containers",
              "nothing is needed: the daemon starts on demand. To have it ready, put `safehouse "
              "daemon start` in your shell's start-up file");
}

bool ServiceManager::IsLoaded() const {
  if (is_launchd_) return Run({"print", Cat(domain_, "/", name_)}).has_value();
  return Run({"is-active", name_ + ".socket"}) && Run({"is-enabled", name_ + ".service"});
}

Result<> ServiceManager::Load() const {
  TRY(is_launchd_ ? Run({"enable", Cat(domain_, "/", name_)}) : Run({"daemon-reload"}));
  if (!is_launchd_) return Run({"enable", "--now", name_ + ".socket", name_ + ".service"});
  // For a moment after a bootout, launchd answers with an I/O error.
  for (int retries = 20; retries > 0; --retries) {
    if (Run({"bootstrap", domain_, plist_})) return {};
    usleep(200'000);
  }
  return Run({"bootstrap", domain_, plist_});
}

Result<> ServiceManager::Unload() const {
  if (is_launchd_) return IsLoaded() ? Run({"bootout", Cat(domain_, "/", name_)}) : Result<>();
  TRY(Run({"daemon-reload"}));
  return Run({"disable", "--now", name_ + ".socket", name_ + ".service"});
}

void ServiceManager::Forget() const {
  if (!is_launchd_) (void)Run({"daemon-reload"});
}

}  // namespace safehouse
