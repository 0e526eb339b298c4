#include "sandbox/warden/notices.h"

#include <mutex>
#include <set>

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/features.h"
#include "lib/policy/fixes.h"
#include "sandbox/guard/git_config.h"
#include "sandbox/warden/watchdog.h"

namespace safehouse {
namespace {

constexpr size_t kMaxNotices = 5;

std::string_view CheckoutOf(const v1::Policy& policy, std::string_view git_file) {
  const std::string_view above = git_file.substr(0, git_file.rfind("/.git/"));
  return above != git_file && IsWithin(above, policy.workdir()) ? above : policy.workdir();
}

bool IsFirstNoticeOf(const std::string& fix) {
  static std::mutex mutex;
  static auto& told = *new std::set<std::string>;  // threads outlive main
  const std::lock_guard lock(mutex);
  return told.size() < kMaxNotices && told.insert(fix).second;
}

}  // namespace

void TellOfMissingHooks(const Session& session, std::string_view command, v1::Denial& denial) {
  denial.set_rule(
      "git's hooks were not installed: your own git would run them, so review them and install "
      "them outside the sandbox (builtin:git)");
  if (command.empty()) {
    SuggestFeature(session.policy(), NameOf(Feature::kGitHooks), session.IdForGrants(), denial);
  } else {
    const std::string_view checkout = CheckoutOf(session.policy(), denial.target());
    denial.set_fix(Cat("cd ", ShellQuote(checkout), " && ", command));
    denial.clear_feature();
    denial.clear_cost();
  }
  denial.set_quiet(false);
  if (IsFirstNoticeOf(denial.fix())) TellUser(session.setup(), denial.rule(), denial.fix());
}

void NoticeLfsWithoutHooks(Session& session, const std::string& config_path) {
  const GitConfig config = ReadGitConfig(session.HostPathOf(config_path));
  const std::string hook = JoinPath(ParentOf(config_path), "hooks/pre-push");
  if (!FindGitSetting(config, "lfs.repositoryformatversion") ||
      FindGitSetting(config, "core.hookspath") || FileType(session.HostPathOf(hook)) != 0) {
    return;
  }
  v1::Denial denial = session.Explain(v1::OPERATION_WRITE, hook);
  TellOfMissingHooks(session, "git lfs install", denial);
  session.Record({0, "git-lfs"}, "create", std::move(denial));
}

void TellIfSshLacksSettings(const Session& session, const v1::Denial& denial) {
  if (denial.process() == "ssh" && BaseName(denial.target()).ends_with("config") &&
      IsFirstNoticeOf(denial.fix())) {
    TellUser(session.setup(), "ssh runs without your host aliases, since ~/.ssh/config is closed",
             denial.fix());
  }
}

void TellIfProgramIsBlind(const Session& session, std::string_view program) {
  if (program != "lsof" && program != "fuser") return;
  const v1::Policy& policy = session.policy();
  v1::Denial offer;
  if (program == "lsof" && !HasFeature(policy, Feature::kProcessControl) &&
      !policy.has_commands() && policy.network().mode() <= v1::NETWORK_MODE_OPEN) {
    SuggestFeature(policy, NameOf(Feature::kProcessControl), "", offer);
  }
  const std::string fix =
      offer.feature().empty()
          ? "run it outside; `safehouse sessions` lists the sessions that still run"
          : Cat("if another program holds a port, stop it outside, or use ", offer.fix());
  if (!IsFirstNoticeOf(fix)) return;
  TellUser(session.setup(), Cat(program, " sees only the processes of this session"), fix);
}

}  // namespace safehouse
