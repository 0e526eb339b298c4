#include "sandbox/guard/file_operation.h"

#include "lib/base/paths.h"
#include "lib/base/strings.h"
#include "lib/policy/denials.h"
#include "lib/policy/features.h"
#include "lib/policy/fixes.h"
#include "lib/policy/rules.h"
#include "sandbox/guard/git_guard.h"

namespace safehouse {
namespace {

using Check = tl::expected<void, FileVerdict>;

Check RefuseWith(v1::Denial denial) {
  return tl::unexpected(FileVerdict{EACCES, std::move(denial)});
}

Check AdviseCopying() { return tl::unexpected(FileVerdict{EXDEV}); }

class Decision {
 public:
  Decision(const Evaluator& evaluator, std::string_view live_session)
      : evaluator_(evaluator), policy_(evaluator.policy()), live_session_(live_session) {}

  Check Of(const FileOperation& operation) const {
    const std::string& path = operation.file.path;
    switch (operation.action) {
      case FileAction::kRead:
        return Require(v1::OPERATION_READ, path);
      case FileAction::kExecute:
        return Require(v1::OPERATION_EXEC, path);
      case FileAction::kOpenToWrite:
        return Require(v1::OPERATION_WRITE, path).and_then([&] { return CheckInPlace(path); });
      case FileAction::kCreate:
        return CheckCreation(operation);
      case FileAction::kWrite:
        return CheckContent(path, operation);
      case FileAction::kTruncate:  // it could turn a harmless value into another
        return Require(v1::OPERATION_WRITE, path).and_then([&] { return CheckContent(path, {}); });
      case FileAction::kChangeMetadata:
      case FileAction::kDelete:
        return Require(v1::OPERATION_WRITE, path);
      case FileAction::kLink:
        return CheckHardLink(operation);
      case FileAction::kRename:
        return CheckRename(operation);
      case FileAction::kExchange:  // two renames, of files whose content cannot be vouched for
        return CheckRename({operation.action, operation.file, operation.destination}).and_then([&] {
          return CheckRename({operation.action, operation.destination, operation.file});
        });
      case FileAction::kMoveWithFolder:
        return CheckBothNames(operation).and_then([&] {
          const bool enters_git =
              IsInGuardedGit(policy_, operation.destination.path) && !IsInGuardedGit(policy_, path);
          return enters_git ? AdviseCopying() : Check();
        });
    }
    return tl::unexpected(FileVerdict{EACCES});
  }

 private:
  v1::Denial Explain(v1::Operation operation, const std::string& path) const {
    return ExplainFileDenial(evaluator_, operation, path, live_session_);
  }

  Check RefuseForGit(const std::string& path, std::string_view why) const {
    v1::Denial denial;
    denial.set_operation(v1::OPERATION_WRITE);
    denial.set_target(path);
    denial.set_rule(Cat(why, " (", kGitSource, ")"));
    denial.set_sensitive(true);
    SuggestFeature(policy_, NameOf(Feature::kGitHooks), live_session_, denial);
    return RefuseWith(std::move(denial));
  }

  bool IsChecked(const std::string& path) const {
    return ClassifyGitFile(policy_, path) != GitFile::kOther;
  }

  // A link or a ready-made folder at such a path would bring a denied name into being unjudged.
  bool LeadsToDeniedName(const std::string& path) const {
    return std::any_of(policy_.files().begin(), policy_.files().end(), [&](const auto& rule) {
      return rule.effect() == v1::FileRule::DENY && IsWithin(rule.path(), path) &&
             (rule.path() != path || !rule.pattern().empty());
    });
  }

  // Such as a missing ~/.cache.
  bool LeadsToGrant(const std::string& path) const {
    return std::any_of(evaluator_.rules().begin(), evaluator_.rules().end(), [&](const auto* rule) {
      return Allows(*rule, v1::ACCESS_WRITE) && IsWithin(rule->path(), path) &&
             (rule->path() != path || !rule->pattern().empty());
    });
  }

  Check Require(v1::Operation operation, const std::string& path) const {
    if (evaluator_.Decide(AccessFor(operation), path).allowed) return {};
    return RefuseWith(Explain(operation, path));
  }

  // Git itself replaces its configuration whole, by a rename that can be checked.
  Check CheckInPlace(const std::string& path) const {
    if (ClassifyGitFile(policy_, path) != GitFile::kConfig) return {};
    return RefuseForGit(path, "git's configuration changes only through `git config`");
  }

  Check CheckContent(const std::string& path, const FileOperation& change) const {
    const GitFile kind = ClassifyGitFile(policy_, path);
    if (kind == GitFile::kOther) return {};
    if (kind == GitFile::kCommonDirectory) {
      if (change.content && IsOrdinaryCommonDirectory(path, *change.content)) return {};
      return RefuseForGit(path, "it would send git to other hooks and configuration");
    }
    const Result<GitConfig> after = change.content ? ParseGitConfig(*change.content) : Fail("");
    if (!after) return RefuseForGit(path, "the new configuration cannot be checked");
    const GitConfig before = ParseGitConfig(change.replaced_content).value_or(GitConfig());
    const GitConfig unsafe = UnsafeGitSettings(policy_, path, before, *after);
    if (unsafe.empty()) return {};
    return RefuseForGit(path, Cat(unsafe[0].Key(), " is not known to be safe for your own git"));
  }

  // `path` is about to name something of `type`.
  Check CheckName(const std::string& path, mode_t type) const {
    return Require(v1::OPERATION_WRITE, path).and_then([&] {
      if (type != S_IFLNK ||
          (evaluator_.CanWrite(AnyNameIn(ParentOf(path))) && !LeadsToDeniedName(path))) {
        return Check();
      }
      v1::Denial denial = Explain(v1::OPERATION_WRITE, path);
      denial.set_rule("a rule leads through this name, so it cannot become a link");
      denial.set_fix("make the link outside the sandbox");
      return RefuseWith(std::move(denial));
    });
  }

  // A link, or a folder moved in, would bring unchecked content under a checked name.
  Check CheckAlias(const std::string& path, mode_t type) const {
    const bool holds_git = BaseName(path) == ".git" && IsInGuardedGit(policy_, AnyNameIn(path));
    if ((type != S_IFLNK && type != S_IFDIR) || !(holds_git || IsInGuardedGit(policy_, path))) {
      return {};
    }
    return RefuseForGit(path, "links and moved folders could redirect git");
  }

  Check CheckCreation(const FileOperation& operation) const {
    const std::string& path = operation.file.path;
    const mode_t type = operation.file.type;
    if (type == S_IFDIR && StartsRefMigration(policy_, path)) {
      return RefuseForGit(path, "`git refs migrate` could not finish here");
    }
    if (type == S_IFDIR && evaluator_.Decide(v1::ACCESS_WRITE, path).rule == nullptr &&
        LeadsToGrant(path)) {
      return {};
    }
    return CheckName(path, type).and_then([&] {
      if (type == S_IFDIR) return Check();
      if (type == S_IFREG) return CheckInPlace(path);
      if (type == S_IFLNK && !IsGitLinkProbe(path, operation.content.value_or("")))
        return CheckAlias(path, type);
      return CheckContent(path, {});
    });
  }

  Check CheckBothNames(const FileOperation& move) const {
    return Require(v1::OPERATION_WRITE, move.file.path).and_then([&] {
      return CheckName(move.destination.path, move.file.type);
    });
  }

  Check CheckRename(const FileOperation& move) const {
    const std::string& to = move.destination.path;
    return CheckBothNames(move)
        .and_then([&] { return CheckAlias(to, move.file.type); })
        .and_then([&] { return CheckContent(to, move); })
        .and_then([&] {
          return move.file.type == S_IFDIR && LeadsToDeniedName(to) ? AdviseCopying() : Check();
        });
  }

  // The second name would be a way to write the file unchecked.
  Check CheckHardLink(const FileOperation& link) const {
    const std::string& from = link.file.path;
    const std::string& to = link.destination.path;
    return Require(v1::OPERATION_READ, from)
        .and_then([&] { return CheckName(to, link.file.type); })
        .and_then([&] { return CheckAlias(to, link.file.type); })
        .and_then([&] {
          const bool is_plain = evaluator_.CanWrite(from) && !IsChecked(from) && !IsChecked(to);
          return is_plain ? Check() : AdviseCopying();
        });
  }

  const Evaluator& evaluator_;
  const v1::Policy& policy_;
  std::string_view live_session_;
};

}  // namespace

FileVerdict DecideFileOperation(const Evaluator& evaluator, const FileOperation& operation,
                                std::string_view live_session) {
  Check checked = Decision(evaluator, live_session).Of(operation);
  return checked ? FileVerdict() : std::move(checked.error());
}

}  // namespace safehouse
