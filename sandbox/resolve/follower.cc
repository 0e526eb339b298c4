#include "sandbox/resolve/follower.h"

#include "lib/base/quoting.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/command_lookup.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/setup_survey.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

using Use = NamedPath::Use;

bool IsAgentsOwn(Use use) { return use == Use::kOwnSettings || use == Use::kOwnData; }

// An agent reads its own key there, as it would if the file were no link.
bool IsSettingsName(std::string_view path) {
  return Contains(Split("json jsonc toml yaml yml", ' '), path.substr(path.rfind('.') + 1));
}

bool IsKernelPath(std::string_view path) {
  return IsWithin(path, "/proc") || IsWithin(path, "/sys") || IsWithin(path, "/dev");
}

// A folder with one of these in it is no tool's own.
bool MarksBroadFolder(const v1::Policy& policy, const v1::FileRule& rule) {
  if (rule.origin().source() == kFollowSource || rule.only_if_secret()) return false;
  return rule.effect() == v1::FileRule::SENSITIVE || Denies(rule, v1::ACCESS_READ) ||
         IsPrivateTreeRule(policy, rule);
}

// True for a sensitive mark that is no reason to keep the named path closed.
bool IsBesideThePoint(const v1::FileRule& mark, const NamedPath& named, bool writes) {
  if (!IsBuiltIn(mark.origin())) return false;
  // It goes by a name that the link has too, and so would hold for a plain file there.
  if (IsAgentsOwn(named.use) && mark.path() == "/" && Matches(mark, named.path)) return true;
  // A certificate has the same ending as a key, so there the content decides.
  return !writes && (mark.origin().source() == kFollowSource || mark.pattern().ends_with("*.pem"));
}

// Programs need the folders beside their own, unless those are a repository's sources.
Strings FoldersBeside(const ResolvedPolicy& resolution, const std::string& programs) {
  if (resolution.Probe(JoinPath(ParentOf(programs), ".git")).type != 0) return {};
  Strings parts = InstallationOf(AnyNameIn(programs), resolution.policy().home());
  parts.erase(parts.begin());  // the imaginary program
  return parts;
}

}  // namespace

std::string FixForDoubts(const Strings& doubts, std::string_view target) {
  return Cat("if it is yours, end all sessions and run `touch -h ", ShellJoin(doubts),
             "`; or grant ", ShellQuote(target));
}

std::string Follower::Shown(std::string_view path) const {
  return AbbreviateHome(path, draft_.policy().home());
}

// Only in an agent's own folder does the history tell the user's work from a session's. A project
// may be anybody's, and a cache has no history.
bool Follower::IsExposed(const std::string& path) const {
  const Verdict verdict = draft_.evaluator().Decide(v1::ACCESS_WRITE, path);
  if (!verdict.allowed || IsPrivateTreeRule(draft_.policy(), *verdict.rule)) return false;
  const std::string& workdir = draft_.policy().workdir();
  if (!workdir.empty() && IsWithin(path, workdir)) return true;
  return !KeepsWriteHistory(*verdict.rule) || verdict.rule->layer() == layer::kWorkdir;
}

Strings Follower::Doubts(const std::string& path) const {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return {path};
  if (status.st_uid != getuid()) return {};
  // Another name of the file may lie anywhere.
  if (status.st_nlink != 1 ||
      IsExposed(S_ISLNK(status.st_mode) ? AnyNameIn(ParentOf(path)) : path)) {
    return {path};
  }
  return SessionMayHavePlaced(draft_.options().locations.state_directory, path);
}

Strings Follower::DoubtsOfLink(const ResolvedPath::Hop& link) {
  if (Contains(vouched_, Cat(link.path, "\n", link.target))) return {};
  struct stat status {};
  if (lstat(link.path.c_str(), &status) != 0) return {link.path};
  const std::string subject = "link " + link.path;
  const Strings identity{FileIdentity(status), link.target};
  if (memory_.Recall(subject) != identity) {
    if (Strings doubts = Doubts(link.path); !doubts.empty()) return doubts;
    memory_.Remember(subject, identity);
  }
  Vouch(link);
  return {};
}

bool Follower::TrustsLinks(const ResolvedPath& resolved, bool warn) {
  for (const ResolvedPath::Hop& link : resolved.links) {
    const Strings doubts = DoubtsOfLink(link);
    if (doubts.empty()) continue;
    if (warn) {
      draft_.Warn(
          Cat("not following the link ", Shown(link.path), ": a session could have made it"),
          FixForDoubts(doubts, resolved.path));
    }
    return false;
  }
  return true;
}

std::string Follower::Objection(const NamedPath& named, const ResolvedPath& target,
                                bool writes) const {
  const v1::Policy& policy = draft_.policy();
  const Evaluator& evaluator = draft_.evaluator();
  if (IsWithin(policy.home(), target.path)) return "it holds all of HOME";
  if (IsWithin(policy.workdir(), target.path) && !policy.workdir().empty()) {
    return "it holds the project";
  }
  for (const std::string* name : {&named.path, &target.path}) {
    // A link's own name may be read-only, so that it cannot be swapped.
    const bool as_write = writes && name == &target.path;
    for (const v1::Access access :
         {v1::ACCESS_READ, as_write ? v1::ACCESS_WRITE : v1::ACCESS_READ}) {
      const Verdict verdict = evaluator.Decide(access, *name);
      if (!verdict.allowed && verdict.rule != nullptr) {
        return DescribeRule(*verdict.rule, policy.home());
      }
    }
  }
  if (evaluator.FindMark(v1::FileRule::SENSITIVE, target.path) != nullptr) {
    for (const v1::FileRule& mark : policy.files()) {
      if (mark.effect() == v1::FileRule::SENSITIVE && Matches(mark, target.path) &&
          !IsBesideThePoint(mark, named, writes)) {
        return DescribeRule(mark, policy.home());
      }
    }
  }
  if (target.type == S_IFREG) return {};
  if (writes && draft_.Probe(JoinPath(target.path, ".git")).type != 0 && !IsAgentsOwn(named.use)) {
    return "it is a repository";
  }
  for (const v1::FileRule& rule : policy.files()) {
    if (IsWithin(rule.path(), target.path) && MarksBroadFolder(policy, rule)) {
      return Cat("it holds ", Shown(rule.path()));
    }
  }
  return {};
}

void Follower::Withhold(const NamedPath& named, const std::string& path, std::string_view why) {
  // PATH names many folders that no session needs, and a program that is missed is in the log.
  if (named.use == Use::kPrograms) return;
  draft_.Warn(Cat(named.named_by, " names ", Shown(path), ", which stays closed: ", why),
              Cat("if the session needs it, see `safehouse why read ", ShellQuote(path), "`"));
}

void Follower::Grant(const NamedPath& named, const std::string& path, bool writes) {
  // These layers keep a history of what sessions could write.
  const uint32_t rank = IsAgentsOwn(named.use) ? layer::kAgent : layer::kFeatures;
  v1::FileRule rule = MakeRule(v1::FileRule::ALLOW, writes ? kGrantWrite : kGrantRead, path,
                               writes ? rank : layer::kBase,
                               MakeOrigin(kFollowSource, Cat(named.named_by, " names it")));
  rule.set_via_link(true);  // so that it reopens no deny
  rule.set_is_directory(named.use == Use::kCache);
  draft_.Add(std::move(rule));
}

bool Follower::Open(const NamedPath& named) {
  const Evaluator& evaluator = draft_.evaluator();
  const ResolvedPath target = draft_.Resolve(named.path);
  if (named.use == Use::kFileOrTree && target.type == S_IFDIR &&
      draft_.Probe(JoinPath(target.path, "bin")).type == S_IFDIR &&
      draft_.Probe(JoinPath(target.path, "lib")).type == S_IFDIR) {
    // An install prefix, which may be as broad as ~/.local.
    return Open({JoinPath(named.path, "bin"), Use::kPrograms, named.named_by});
  }
  const bool is_cache = named.use == Use::kCache;
  const bool takes_file = !is_cache && named.use != Use::kPrograms;
  const bool takes_folder = named.use != Use::kFile && named.use != Use::kRedacted;
  const bool fits = target.type == S_IFREG   ? takes_file
                    : target.type == S_IFDIR ? takes_folder
                                             : is_cache && target.type == 0;
  // A cache in /tmp may as well be the session's own.
  if (!fits || IsKernelPath(target.path) ||
      (is_cache && evaluator.CanWrite(target.path) && target.links.empty())) {
    return false;
  }
  const bool was_readable = GrantsOnHost(evaluator, v1::ACCESS_READ, target.path);
  bool writes = (is_cache || (IsAgentsOwn(named.use) && access(target.path.c_str(), W_OK) == 0)) &&
                !GrantsOnHost(evaluator, v1::ACCESS_WRITE, target.path);
  if (was_readable && !writes) {
    draft_.KeepLinks(target);
    return false;
  }
  if (!TrustsLinks(target, /*warn=*/!was_readable && named.use != Use::kPrograms)) return false;
  draft_.KeepLinks(target);
  std::string objection = Objection(named, target, writes);
  if (!objection.empty() && writes && !is_cache) {
    if (was_readable) return false;
    objection = Objection(named, target, writes = false);
  }
  if (!objection.empty()) {
    // A tool reports a file that it cannot read, but git passes over closed hooks in silence.
    if (target.type != S_IFREG || IsAgentsOwn(named.use)) Withhold(named, target.path, objection);
    return false;
  }

  const bool is_vetted =
      is_cache || named.use == Use::kRedacted ||
      (target.type == S_IFDIR ? named.use == Use::kOwnData
                              : IsAgentsOwn(named.use) && IsSettingsName(named.path));
  const SetupSurvey survey = is_vetted ? SetupSurvey() : SurveySetup(target.path, memory_);
  if (named.use == Use::kPrograms && !survey.has_program) return false;
  if (named.use == Use::kFileOrTree && !survey.is_complete) {
    Withhold(named, target.path, "it is too large to search for secrets");
    return false;
  }
  const auto close = [&](const std::string& secret) {
    draft_.Add(MakeRule(v1::FileRule::DENY, kDenyAll, secret, layer::kBase,
                        MakeOrigin(kFollowSource, "A secret, or the history of a repository")));
  };
  Strings closed;
  for (const std::string& secret : survey.secrets) {
    if (GrantsOnHost(evaluator, v1::ACCESS_READ, secret)) continue;
    if (BaseName(secret) != ".git") closed.push_back(secret);
    if (secret != target.path) close(secret);
  }
  if (!closed.empty()) {
    Withhold(named, closed[0],
             closed.size() == 1
                 ? "it holds a secret"
                 : Cat("it is one of ", closed.size(), " files there that hold a secret"));
  }
  if (!was_readable && Contains(survey.secrets, target.path)) return false;
  Grant(named, target.path, writes);
  for (const std::string& part :
       named.use == Use::kPrograms ? FoldersBeside(draft_, target.path) : Strings()) {
    const ResolvedPath& beside = draft_.Followed(part);
    if (!GrantsOnHost(evaluator, v1::ACCESS_READ, part) && beside.links.empty() &&
        Objection(named, beside, false).empty()) {
      std::ranges::for_each(SecretsNamedAtTop(part, memory_), close);
      Grant(named, part, false);
    }
  }
  // Such as a hook that is a link to a script.
  for (const ResolvedPath::Hop& link : survey.links) {
    if (!evaluator.CanRead(link.target)) Open({link.path, Use::kFile, Shown(link.path)});
  }
  return true;
}

}  // namespace safehouse
