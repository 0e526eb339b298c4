#include "cli/setup/broker_mends.h"

#include "lib/base/process.h"
#include "lib/policy/features.h"
#include "lib/policy/fixes.h"
#include "sandbox/guard/remote_url.h"
#include "sandbox/resolve/git_settings.h"

namespace safehouse {

Mends BrokerMends(const v1::Policy& policy, const Locations& locations) {
  const GitConfig settings =
      ReadGitSettings(UserGitConfigFiles(locations), policy,
                      [](const std::string& file) { return ReadFile(file).value_or(""); });
  const bool has_remote = std::ranges::any_of(policy.git().remotes(), [](const std::string& url) {
    return RemoteUrl::Parse(url).has_value();
  });
  Mends mends;
  const auto offer = [&](Feature feature, bool is_of_use, const char* use) {
    v1::Denial suggestion;
    SuggestFeature(policy, NameOf(feature), "", suggestion);
    if (!is_of_use || HasFeature(policy, feature) || suggestion.feature().empty()) return;
    mends.push_back({"",
                     "enable",
                     suggestion.feature(),
                     suggestion.cost(),
                     "it lets a session act as you",
                     {use}});
  };
  offer(Feature::kGitRemote, has_remote, "git push");
  offer(Feature::kGitSign,
        FindGitSetting(settings, "user.signingkey") ||
            FindGitSetting(settings, "commit.gpgsign") == "true",
        "signed commits");
  offer(Feature::kGh, has_remote && FindProgram("gh", GetVariable("PATH")), "pull requests");
  return mends;
}

}  // namespace safehouse
