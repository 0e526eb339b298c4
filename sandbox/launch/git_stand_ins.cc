#include "sandbox/launch/git_stand_ins.h"

#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/handover.h"
#include "lib/policy/features.h"
#include "sandbox/guard/remote_url.h"
#include "sandbox/launch/git_environment.h"
#include "sandbox/resolve/git_settings.h"

namespace safehouse {
namespace {

std::string GitQuoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\' || letter == '\n') quoted += '\\';
    quoted += letter == '\n' ? 'n' : letter;
  }
  return quoted + '"';
}

// Git has no way to replace its HTTPS client, but it can be told to use SSH instead.
std::string RewriteToStandIn(const std::string& url, const RemoteUrl& remote) {
  const auto rule = [](const std::string& from, const std::string& to) {
    return Cat("[url ", GitQuoted(to), "]\ninsteadOf = ", GitQuoted(from), "\n");
  };
  const std::string host = Contains(remote.host, ':') ? Cat("[", remote.host, "]") : remote.host;
  std::string rules = rule(url, Cat("ssh://", kUserForHttp, "@", host,
                                    remote.path.starts_with('/') ? "" : "/", remote.path));
  if (url.ends_with(".git")) return rules;
  // A rule matches the start of a URL and the longest wins, so these spare "app-docs" beside "app".
  for (const char next :
       std::string_view("-_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"))
    rules += rule(url + next, url + next);
  return rules;
}

}  // namespace

Result<> ProvideGitStandIns(Launch& launch, int directory, const std::string& path) {
  const v1::Policy& policy = launch.resolution.policy();
  // A list of commands would refuse the stand-ins.
  if (policy.has_commands() ||
      (policy.git_directories().empty() && !HasFeature(policy, Feature::kGitSign)))
    return {};
  Environment& environment = launch.environment;
  const std::string program = Cat(launch.install_prefix, "/libexec/safehouse/", kCommandsProgram);
  if (mkdirat(directory, "git", 0700) != 0)
    return FailWithErrno("cannot create the session's", "git");
  for (const char* name : {"git/ssh", "git/gpg", "git/ssh-keygen", "git/git-credential"}) {
    if (symlinkat(program.c_str(), directory, name) != 0)
      return FailWithErrno("cannot create the session's", name);
  }
  std::string config =
      Cat("[gpg]\nprogram = ", GitQuoted(path + "/git/gpg"),
          "\n[gpg \"ssh\"]\nprogram = ", GitQuoted(path + "/git/ssh-keygen"), "\n");
  const bool is_on = HasFeature(policy, Feature::kGitRemote);
  const GitConfig users =
      is_on ? ReadGitSettings(UserGitConfigFiles(launch.resolution.options().locations), policy,
                              [](const std::string& file) { return ReadFile(file).value_or(""); })
            : GitConfig();
  std::string rewrites;
  bool has_remote = false;
  for (const std::string& url : policy.git().remotes()) {
    const Result<RemoteUrl> remote = RemoteUrl::Parse(url);
    has_remote |= remote.has_value();
    if (!remote || !RewrittenUrl(url, users, "insteadof").starts_with("http")) continue;
    rewrites += RewriteToStandIn(url, *remote);
    // Git asks this helper last, so only when the session has no login of its own.
    if (!is_on) {
      config += Cat("[credential ", GitQuoted(url), "]\nhelper = ",
                    GitQuoted(Cat("!", ShellJoin({path + "/git/git-credential", url}))), "\n");
    }
  }
  const std::string ssh = ShellQuote(path + "/git/ssh");
  const std::string ssh_setting = Cat("[core]\nsshCommand = ", GitQuoted(ssh), "\n");
  // Git would give the program that GIT_SSH names other arguments than it does outside.
  if (has_remote && (is_on || !environment.contains("GIT_SSH"))) {
    config += ssh_setting;
    const std::string own = TextAt(environment, "GIT_SSH_COMMAND");
    if (!own.empty()) environment[std::string(handover::kOwnSshVariable)] = own;
    // Go and npm set it where it is unset, and it outranks the setting.
    if (is_on || !own.empty()) environment["GIT_SSH_COMMAND"] = ssh;
  }
  if (is_on) {
    config += rewrites;
  } else if (!rewrites.empty()) {
    // The helper links this name to the rewrites once the person has said yes.
    const std::string temporary = TextAt(environment, "TMPDIR");
    const std::string link =
        JoinPath(temporary.starts_with('/') ? temporary : "/tmp", "safehouse-git-" + launch.id);
    config += Cat("[include]\npath = ", GitQuoted(link),
                  "\n[safehouse]\nrewrites = ", GitQuoted(link), "\n");
    TRY(WriteInfoFile(directory, "git/rewrites", rewrites + ssh_setting));
  }
  TRY(WriteInfoFile(directory, "git/config", config));
  SetGitOption(environment, "include.path", path + "/git/config");
  return {};
}

}  // namespace safehouse
