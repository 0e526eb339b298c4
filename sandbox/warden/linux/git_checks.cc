#include "sandbox/warden/linux/git_checks.h"

#include "lib/base/strings.h"
#include "lib/policy/features.h"
#include "sandbox/guard/git_guard.h"

namespace safehouse {
namespace {

v1::Denial GitDenial(const std::string& path, std::string_view why) {
  v1::Denial denial;
  denial.set_operation(v1::OPERATION_WRITE);
  denial.set_target(path);
  denial.set_rule(Cat(why, " (", kGitSource, ")"));
  denial.set_fix(Cat("do this outside the sandbox, or accept the risk with --enable ",
                     NameOf(Feature::kGitHooks)));
  denial.set_sensitive(true);
  return denial;
}

}  // namespace

OptionalDenial CheckWritingInPlace(const Session& session, const std::string& path) {
  if (ClassifyGitFile(session.policy(), path) != GitFile::kConfig) return std::nullopt;
  return GitDenial(path, "git's configuration changes only through `git config`");
}

OptionalDenial CheckContent(const Session& session, const std::string& path, std::string_view old,
                            std::string_view content) {
  const GitFile kind = ClassifyGitFile(session.policy(), path);
  if (kind == GitFile::kOther) return std::nullopt;
  if (kind == GitFile::kCommonDirectory) {
    if (content == kOrdinaryCommonDirectory && BaseName(ParentOf(ParentOf(path))) == "worktrees") {
      return std::nullopt;
    }
    return GitDenial(path, "it would send git to other hooks and configuration");
  }
  const Result<GitConfig> after = ParseGitConfig(content);
  if (!after) return GitDenial(path, "the new configuration cannot be checked");
  const GitConfig unsafe =
      UnsafeGitSettings(session.policy(), path, ParseGitConfig(old).value_or(GitConfig()), *after);
  if (unsafe.empty()) return std::nullopt;
  return GitDenial(path, Cat(unsafe[0].Key(), " is not known to be safe for your own git"));
}

bool IsSymlinkProbe(const std::string& path, std::string_view target) {
  return target == "testing" && BaseName(path).size() == 7 && BaseName(path).starts_with('t');
}

OptionalDenial CheckAlias(const Session& session, const std::string& path) {
  if (!IsInGuardedGit(session.policy(), path)) return std::nullopt;
  return GitDenial(path, "links and moved folders could redirect git");
}

}  // namespace safehouse
