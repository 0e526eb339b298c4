#include "sandbox/warden/brokers/users_git.h"

#include "lib/base/path_resolution.h"
#include "lib/base/paths.h"
#include "lib/base/percent.h"
#include "lib/policy/secret_content.h"
#include "sandbox/guard/remote_url.h"
#include "sandbox/launch/git_environment.h"
#include "sandbox/launch/secrets/trusted_tools.h"
#include "sandbox/resolve/git_settings.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

constexpr std::string_view kBrokerVariables =
    "SSH_AUTH_SOCK SSH_ASKPASS* GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS GIT_SSL_CAINFO SSL_CERT_FILE "
    "GIT_CONFIG_NOSYSTEM GNUPGHOME GCM_* GH_* GITHUB_* KRB5CCNAME *_PROXY *_proxy";

}  // namespace

Result<UsersGit> UsersGit::Read(const Session& session) {
  const Locations locations = TRY(FindLocations());
  const auto is_exposed = [&](const std::string& path) {
    return SessionMayHaveWritten(session.setup().state_directory(), path) ||
           session.WithEvaluator([&](const Evaluator& evaluator) {
             return GrantsOnHost(evaluator, v1::ACCESS_WRITE, path);
           });
  };
  const auto read = [&](const std::string& path) {
    const ResolvedPath file = ResolvePath(path);
    const bool is_trusted = file.type == S_IFREG && !is_exposed(file.path) &&
                            std::ranges::none_of(file.links, is_exposed, &ResolvedPath::Hop::path);
    return is_trusted ? ReadFile(file.path).value_or("") : "";
  };
  GitConfig settings = ReadGitSettings(UserGitConfigFiles(locations), session.policy(), read);
  std::erase_if(settings, [](const GitSetting& one) { return one.section.starts_with("include"); });
  return UsersGit(session, std::move(settings));
}

std::string UsersGit::FindRemote(const std::string& wanted, bool is_for_push) const {
  const Result<RemoteUrl> named = RemoteUrl::Parse(wanted);
  if (!named) return "";
  const auto is_named = [&](const std::string& url) {
    const Result<RemoteUrl> remote = RemoteUrl::Parse(url);
    return remote && remote->Repository() == named->Repository();
  };
  std::string found;
  for (const std::string& approved : session_.policy().git().remotes()) {
    const std::string fetched = RewrittenUrl(approved, settings_, "insteadof");
    const std::string pushed = RewrittenUrl(approved, settings_, "pushinsteadof");
    const std::string& url = is_for_push && pushed != approved ? pushed : fetched;
    const Result<RemoteUrl> remote = RemoteUrl::Parse(url);
    if (!remote || (!is_named(approved) && !is_named(url))) continue;
    // One repository may be approved under two addresses, of which only one takes a push.
    const bool is_same_way = remote->is_http == (named->is_http || named->user == kUserForHttp);
    if (found.empty() || is_same_way) found = url;
    if (is_same_way && remote->port == named->port) break;
  }
  return found;
}

void UsersGit::AddSettings(v1::BrokerJob& job) const {
  auto& last = *job.mutable_settings();
  for (const GitSetting& setting : settings_) {
    if (Contains(Split("user committer gpg core", ' '), setting.section) &&
        IsAsciiWord(setting.Key(), ".-"))
      last[setting.Key()] = setting.value;
  }
  for (const auto& [part, variable] :
       {std::pair("name", "GIT_COMMITTER_NAME"), std::pair("email", "GIT_COMMITTER_EMAIL")}) {
    for (const std::string& value :
         {TextAt(last, Cat("committer.", part)), GetVariable(variable)}) {
      if (!value.empty()) last[Cat("user.", part)] = value;
    }
  }
}

ProcessSpec UsersGit::BrokerSpec(const std::string& program, const std::string& url) const {
  ProcessSpec spec = session_.WithEvaluator([&](const Evaluator& evaluator) {
    return DesktopToolSpec({"git"}, evaluator, session_.setup().state_directory(),
                           kBrokerVariables);
  });
  spec.arguments = {program};
  Environment environment = spec.environment.value_or(Environment());
  environment["GIT_CONFIG_GLOBAL"] = "/dev/null";
  environment["GIT_TERMINAL_PROMPT"] = "0";
  const std::string bare = WithoutCredentials(url);
  // It has been rewritten once already, and of two equal rules the first wins.
  if (!url.empty()) SetGitOption(environment, Cat("url.", bare, ".insteadOf"), bare);
  for (const GitSetting& setting : settings_)
    SetGitOption(environment, setting.Key(), setting.value);
  if (bare != url) {
    const std::string login = RemoteUrl::Parse(url).value_or(RemoteUrl()).user + ":";
    const std::vector<std::string_view> parts = Split(login, ':');
    environment["SAFEHOUSE_LOGIN"] =
        Cat("username=", PercentDecoded(parts[0]), "\npassword=", PercentDecoded(parts[1]));
    for (const char* helper : {"", "!f() { printenv SAFEHOUSE_LOGIN; }; f"})
      SetGitOption(environment, Cat("credential.", bare, ".helper"), helper);
  }
  spec.environment = std::move(environment);
  return spec;
}

}  // namespace safehouse
