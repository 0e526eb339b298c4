#include <climits>

#include "lib/base/quoting.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/launch/network/trust_settings.h"
#include "sandbox/resolve/environment.h"
#include "sandbox/resolve/follower.h"
#include "sandbox/resolve/passes.h"
#include "sandbox/resolve/project_secrets.h"
#include "sandbox/resolve/settings_values.h"
#include "sandbox/resolve/setup_secrets.h"
#include "sandbox/resolve/setup_survey.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

constexpr size_t kMaxFollowedBytes = kMebibyte / 4;
constexpr size_t kMaxNamedPaths = 64;  // in one file
constexpr size_t kMaxIncludedFiles = 32;

// What a file names is kept as facts: one of these letters, the key, a line feed and the path.
constexpr char kReadFact = 'r';
constexpr char kWordFact = 'f';  // a word of a command line or a list
constexpr char kWriteFact = 'w';
constexpr char kIncludeFact = 'i';

// Empty unless `value` starts at the root or at HOME.
std::string AbsoluteSetting(std::string_view value, std::string_view home) {
  for (const std::string_view start : Split("~/ $HOME/ ${HOME}/ ${user.home}/ ${env.HOME}/", ' ')) {
    if (value.starts_with(start)) return JoinPath(home, value.substr(start.size()));
  }
  return value.starts_with('/') ? std::string(value) : "";
}

Strings ReadNamedPaths(const v1::FollowedFile& entry, std::string_view text,
                       std::string_view folder, std::string_view home) {
  Strings facts;
  for (SettingValue& setting : ReadSettingValues(entry.format(), text)) {
    const auto is_among = [&](const auto& keys) {
      return std::any_of(keys.begin(), keys.end(), [&](const std::string& key) {
        return MatchesSettingKey(entry.format(), key, setting.key);
      });
    };
    const auto add = [&](char kind, const std::string& path) {
      const std::string fact = Cat(kind, setting.key, "\n", path);
      if (path.empty() || path.size() >= PATH_MAX || HasControlCharacter(path + setting.key))
        return;
      if (facts.size() < kMaxNamedPaths && !Contains(facts, fact)) facts.push_back(fact);
    };
    const std::string whole = AbsoluteSetting(setting.value, home);
    if (is_among(entry.include())) {
      add(kIncludeFact, whole.empty() ? JoinPath(folder, setting.value) : whole);
    }
    if (is_among(entry.write())) add(kWriteFact, whole);
    if (!is_among(entry.read())) continue;
    add(kReadFact, whole);
    std::erase_if(setting.value, [](char letter) { return letter == '"' || letter == '\''; });
    std::ranges::replace_if(
        setting.value, [](char c) { return c == ',' || c == ';'; }, ' ');
    for (const std::string_view word : Split(setting.value, ' ')) {
      if (const auto path = AbsoluteSetting(word, home); path != whole) add(kWordFact, path);
    }
  }
  return facts;
}

// Follows one entry of `files.follow`, through the files that it includes.
class SettingsFollower {
 public:
  SettingsFollower(Follower& follower, const v1::FollowedFile& entry)
      : follower_(follower), draft_(follower.draft()), entry_(entry) {}

  void Follow(const std::string& path) {
    const ResolvedPath file = draft_.Resolve(path);
    if (file.type != S_IFREG || Contains(files_, file.path) || files_.size() > kMaxIncludedFiles) {
      return;
    }
    files_.push_back(file.path);
    // A file that the session cannot read tells its tools nothing.
    const Verdict verdict = draft_.evaluator().Decide(v1::ACCESS_READ, file.path);
    const bool is_shown = verdict.allowed || (verdict.rule != nullptr && verdict.rule->view() != 0);
    if (!is_shown || !follower_.TrustsLinks(file, /*warn=*/false)) return;
    for (const std::string& fact : TrustedFacts(path, file.path)) {
      const size_t end = fact.find('\n');
      const std::string key = fact.substr(1, end - 1);
      Open(fact[0], key, {fact.substr(end + 1), {}, follower_.Shown(path)});
    }
  }

 private:
  // What the file named when it was last the user's own, and names still. The first string in the
  // memory is the identity of the file that names just this. A fact that was doubted once stays so
  // when the user saves the file for another reason, until they touch it and change nothing.
  Strings TrustedFacts(const std::string& spelling, const std::string& path) {
    const std::string subject =
        Cat("settings ",
            StableDigest(Cat(static_cast<int>(entry_.format()), Join(entry_.read(), " "), "\n",
                             Join(entry_.write(), " "), "\n", Join(entry_.include(), " "), "\n",
                             spelling)),
            path);
    Strings known = follower_.memory().Recall(subject);
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) return {};
    if (!known.empty() && known[0] == FileIdentity(status)) return {known.begin() + 1, known.end()};

    const std::string text = ReadFile(path, kMaxFollowedBytes).value_or("");
    Strings facts = ReadNamedPaths(entry_, text, ParentOf(spelling), draft_.policy().home());
    Strings doubts = facts.empty() ? Strings() : follower_.Doubts(path);
    const bool is_own = doubts.empty();
    if (!Contains(doubts, path)) doubts.push_back(path);
    const std::string content = Cat("doubted ", status.st_ino, " ", StableDigest(text), " ");
    const std::string version = content + FileIdentity(status);
    const bool was_touched = !known.empty() && known[0].starts_with(content) && known[0] != version;
    Strings doubted;
    std::erase_if(facts, [&](const std::string& fact) {
      const std::string mark = Cat("?", StableDigest(fact));
      if (Contains(known, fact) || (is_own && (was_touched || !Contains(known, mark))))
        return false;
      WarnOfDoubts(spelling, fact, doubts);
      doubted.push_back(mark);
      return true;
    });
    known = {doubted.empty() ? FileIdentity(status) : version};
    known.insert(known.end(), facts.begin(), facts.end());
    known.insert(known.end(), doubted.begin(), doubted.end());
    follower_.memory().Remember(subject, std::move(known));
    return facts;
  }

  void WarnOfDoubts(const std::string& file, const std::string& fact, const Strings& doubts) {
    const ResolvedPath named = draft_.Resolve(fact.substr(fact.find('\n') + 1));
    const v1::Access access = fact[0] == kWriteFact ? v1::ACCESS_WRITE : v1::ACCESS_READ;
    if (named.type == 0 || draft_.evaluator().Decide(access, named.path).allowed) return;
    draft_.Warn(Cat(follower_.Shown(file), " names ", follower_.Shown(named.path),
                    ", which stays closed: a session could have written that setting"),
                FixForDoubts(doubts, named.path));
  }

  void Open(char kind, const std::string& key, NamedPath named) {
    using Use = NamedPath::Use;
    const bool is_redacted = kind == kIncludeFact && entry_.format() == v1::FORMAT_GIT;
    named.use = is_redacted          ? Use::kRedacted
                : kind == kWriteFact ? Use::kCache
                : kind == kReadFact  ? Use::kFileOrTree
                                     : Use::kFile;
    follower_.Open(named);
    if (is_redacted) RedactIfSecret(draft_.Resolve(named.path));
    if (kind == kIncludeFact) Follow(named.path);
    if (kind != kReadFact) return;
    const ResolvedPath file = draft_.Resolve(named.path);
    if (file.type == S_IFREG && draft_.evaluator().CanRead(file.path) &&
        !GrantsOnHost(draft_.evaluator(), v1::ACCESS_WRITE, file.path)) {
      NoteTrustSetting(key, file.path, *draft_.mutable_policy().mutable_network());
    }
  }

  bool IncludeHoldsSecret(const std::string& path) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) return true;
    const std::string subject = "include " + path;
    const Strings& known = follower_.memory().Recall(subject);
    if (known.size() != 2 || known[0] != FileIdentity(status)) {
      const Result<std::string> text = ReadFile(path, kMaxFollowedBytes);
      const bool is_secret = !text || GitSettingsHoldSecret(*text);
      follower_.memory().Remember(subject, {FileIdentity(status), is_secret ? "secret" : "plain"});
    }
    return known[1] != "plain";
  }

  // Git stops at an include that it cannot read, so one with a token is shown without it. One that
  // a policy grants is left as it is, unless a team forbids that.
  void RedactIfSecret(const ResolvedPath& file) {
    const std::string& path = file.path;
    const auto& bans = draft_.policy().bans();
    const auto ban = std::find_if(bans.begin(), bans.end(), [](const v1::Ban& one) {
      return one.module() == "tool-credentials";
    });
    const Verdict verdict = draft_.evaluator().Decide(v1::ACCESS_READ, path);
    if (file.type != S_IFREG || !verdict.allowed ||
        (ban == bans.end() && verdict.rule->origin().source() != kFollowSource)) {
      return;
    }
    v1::Origin origin =
        MakeOrigin(kFollowSource, "Git's settings include it, and it holds a token");
    draft_.Add(MakeRule(v1::FileRule::SENSITIVE, kGrantWrite, path, layer::kBase,
                        MakeOrigin(kFollowSource, "Settings here make git run programs")));
    if (HasModule(draft_.policy(), "tool-credentials")) return;
    origin.set_lifted_by("tool-credentials");
    if (ban != bans.end()) origin.set_team(ban->origin().team());
    v1::FileRule rule = MakeRule(v1::FileRule::DENY, kDenyAll, path, layer::kToolchains, origin);
    rule.set_locked(ban != bans.end());
    rule.set_only_if_secret(!IncludeHoldsSecret(path));  // the user may yet add one
    rule.set_view(entry_.format());
    draft_.Add(std::move(rule));
  }

  Follower& follower_;
  ResolutionDraft& draft_;
  const v1::FollowedFile& entry_;
  Strings files_;
};

}  // namespace

void FollowSettings(Follower& follower) {
  for (const v1::FollowedFile& entry : follower.draft().policy().followed()) {
    if (!follower.draft().LacksFolder(entry.path())) {
      SettingsFollower(follower, entry).Follow(entry.path());
    }
  }
}

void SurveySettingsFolders(Follower& follower) {
  ResolutionDraft& draft = follower.draft();
  const Evaluator& evaluator = draft.evaluator();
  for (int i = 0, count = draft.policy().files_size(); i < count; ++i) {
    const v1::FileRule& rule = draft.policy().files(i);
    if (!rule.only_if_secret() || !rule.only_itself() || !rule.pattern().empty() ||
        draft.LacksFolder(rule.path())) {
      continue;
    }
    const ResolvedPath& folder = draft.Followed(rule.path());
    // A link has a twin, and a writable folder is judged as a project.
    if (folder.type != S_IFDIR || !folder.links.empty() || !evaluator.CanRead(folder.path) ||
        GrantsOnHost(evaluator, v1::ACCESS_WRITE, folder.path) ||
        evaluator.FindContentRule(folder.path) == nullptr) {
      continue;
    }
    for (const std::string& secret : SurveySetup(folder.path, follower.memory()).secrets) {
      draft.Add(DenyLike(rule, secret, rule.layer()));
      if (BaseName(secret) == ".git") continue;
      draft.Warn(
          Cat("a file in ", follower.Shown(folder.path), " holds a secret, and stays closed"),
          Cat("if the session needs it, see `safehouse why read ", ShellQuote(secret), "`"));
    }
  }
}

void FollowVariables(Follower& follower) {
  const ResolutionDraft& draft = follower.draft();
  for (const auto& [name, value] : draft.environment()) {
    const bool is_path = name == "PATH";
    if (!value.starts_with('/') && !is_path) continue;
    if (!is_path && !IsSettingVariable(draft.policy(), name)) continue;
    // A session may have written the file of --env, so only the user's own value counts.
    const std::string own =
        Cat(GetVariable(name.c_str()), ":", TextAt(draft.options().assignments, name));
    for (const std::string_view path : Split(value, ':')) {
      if (!path.starts_with('/') || !Contains(Split(own, ':'), path)) continue;
      // Asked by name first, since WSL puts dozens of slow Windows folders on PATH.
      const Verdict verdict = draft.evaluator().Decide(v1::ACCESS_READ, NormalizePath(path));
      if (is_path && verdict.rule != nullptr && !IsPrivateTreeRule(draft.policy(), *verdict.rule)) {
        continue;
      }
      follower.Open({std::string(path),
                     is_path ? NamedPath::Use::kPrograms : NamedPath::Use::kFileOrTree, name});
    }
  }
}

}  // namespace safehouse
