#include "cli/daemon/service/service_manager.h"

#include <chrono>
#include <thread>

#include "lib/base/process.h"
#include "lib/base/quoting.h"

namespace safehouse {
namespace {

constexpr std::string_view kOnDemandAdvice =
    "nothing is needed: the daemon starts on demand. To have it ready, put `safehouse daemon "
    "start` in your shell's start-up file";

Result<> RunManager(Strings words, const std::string& search_path) {
  const std::string shown = ShellJoin(words);
  const auto program = FindProgram(words[0], search_path);
  if (!program) return Fail(Cat(words[0], " is not installed"));
  words[0] = *program;
  const ProcessOutput output = TRY(CaptureProcess({.arguments = words, .directory = "/"}));
  if (output.status == 0) return {};
  return Fail(Cat("`", shown, "` failed: ", Trim(output.err)),
              "the daemon still starts on demand; `safehouse daemon uninstall` clears up");
}

class Launchd : public ServiceManager {
 public:
  Launchd(const Locations& locations, std::string search_path)
      : search_path_(std::move(search_path)),
        plist_(ServicePaths(ServiceKind::kLaunchd, locations)[0]),
        domain_(Cat("gui/", getuid())),
        target_(Cat(domain_, "/", ServiceName(ServiceKind::kLaunchd, locations))) {}

  Result<> CheckPresent() const override {
    if (Launchctl({"print", domain_})) return {};
    return Fail("launchd has no desktop login for this user, as over ssh",
                std::string(kOnDemandAdvice));
  }

  bool IsLoaded() const override { return Launchctl({"print", target_}).has_value(); }

  Result<> Load() const override {
    TRY(Launchctl({"enable", target_}));
    // For a moment after a bootout, launchd answers with an I/O error.
    for (int retries = 20; retries > 0; --retries) {
      if (Launchctl({"bootstrap", domain_, plist_})) return {};
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
    return Launchctl({"bootstrap", domain_, plist_});
  }

  Result<> Unload() const override {
    return IsLoaded() ? Launchctl({"bootout", target_}) : Result<>();
  }

 private:
  Result<> Launchctl(Strings words) const {
    words.insert(words.begin(), "launchctl");
    return RunManager(std::move(words), search_path_);
  }

  std::string search_path_;
  std::string plist_;
  std::string domain_;
  std::string target_;
};

class Systemd : public ServiceManager {
 public:
  Systemd(const Locations& locations, std::string search_path)
      : search_path_(std::move(search_path)),
        socket_(ServiceName(ServiceKind::kSystemd, locations) + ".socket"),
        service_(ServiceName(ServiceKind::kSystemd, locations) + ".service") {}

  Result<> CheckPresent() const override {
    if (Systemctl({"show-environment"})) return {};
    return Fail("no systemd user manager runs here, as in most containers",
                std::string(kOnDemandAdvice));
  }

  bool IsLoaded() const override {
    return Systemctl({"is-active", socket_}) && Systemctl({"is-enabled", service_});
  }

  Result<> Load() const override {
    TRY(Systemctl({"daemon-reload"}));
    return Systemctl({"enable", "--now", socket_, service_});
  }

  Result<> Unload() const override {
    TRY(Systemctl({"daemon-reload"}));
    return Systemctl({"disable", "--now", socket_, service_});
  }

  void Forget() const override { (void)Systemctl({"daemon-reload"}); }

 private:
  Result<> Systemctl(Strings words) const {
    words.insert(words.begin(), {"systemctl", "--user"});
    return RunManager(std::move(words), search_path_);
  }

  std::string search_path_;
  std::string socket_;
  std::string service_;
};

}  // namespace

std::unique_ptr<ServiceManager> ServiceManager::For(ServiceKind kind, const Locations& locations,
                                                    std::string search_path) {
  if (kind == ServiceKind::kLaunchd) {
    return std::make_unique<Launchd>(locations, std::move(search_path));
  }
  return std::make_unique<Systemd>(locations, std::move(search_path));
}

}  // namespace safehouse
