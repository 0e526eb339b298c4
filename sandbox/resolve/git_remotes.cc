#include "lib/policy/host_rules.h"
#include "sandbox/resolve/git_settings.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/link_rules.h"
#include "sandbox/resolve/passes.h"
#include "sandbox/resolve/ssh_config.h"

namespace safehouse {
namespace {

// One that the session cannot read has no effect on its git.
std::string ReadUsersOwnFile(const ResolvedPolicy& resolution, const std::string& path) {
  const ResolvedPath file = ResolvePath(path);
  const Evaluator& evaluator = resolution.evaluator();
  const bool is_trusted =
      file.type == S_IFREG && evaluator.CanRead(file.path) && !evaluator.CanWrite(file.path) &&
      !MayBePlanted(resolution, file) &&
      !SessionMayHaveWritten(resolution.options().locations.state_directory, file.path);
  return is_trusted ? ReadFile(file.path).value_or("") : "";
}

Result<Endpoint> RealServerOf(const std::string& url, const std::string& home,
                              const SettingsReader& read) {
  Endpoint server = TRY(ParseServerUrl(url));
  const size_t scheme = url.find("://");
  const bool is_short_form = scheme == std::string::npos;
  if (!is_short_form && url.substr(0, scheme).find("ssh") == std::string::npos) return server;
  const bool names_port =
      !is_short_form && ToLower(url).find(server.ToString(), scheme) != std::string::npos;
  const SshDestination alias = FindSshDestination(server.host, home, read);
  return ParseEndpoint(Cat(alias.host.empty() ? server.host : alias.host, ":",
                           names_port || alias.port.empty() ? Cat(server.port) : alias.port));
}

}  // namespace

void AllowRenamedRemotes(ResolutionDraft& draft, const Strings& approved) {
  if (approved.empty()) return;
  const v1::Policy& policy = draft.policy();
  const auto read = [&](const std::string& path) { return ReadUsersOwnFile(draft, path); };
  const GitConfig settings =
      ReadGitSettings(UserGitConfigFiles(draft.options().locations), policy, read);
  std::set<std::string> urls;
  for (const std::string& url : approved) {
    urls.insert(RewrittenUrl(url, settings, "insteadof"));
    urls.insert(RewrittenUrl(url, settings, "pushinsteadof"));
  }
  for (const std::string& url : urls) {
    const Result<Endpoint> server = RealServerOf(url, policy.home(), read);
    if (server) AllowGitServer(*server, *draft.mutable_policy().mutable_network());
  }
}

}  // namespace safehouse
