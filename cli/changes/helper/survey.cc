#include "cli/changes/helper/survey.h"

#include "cli/changes/helper/git/copied_repository.h"
#include "cli/changes/helper/git/ignore_rules.h"
#include "cli/changes/helper/parallel.h"
#include "lib/base/paths.h"
#include "lib/policy/rules.h"
#include "lib/tree/bytes.h"

namespace safehouse::copy {
namespace {

bool MayHoldReadable(const Evaluator& evaluator, const std::string& absolute) {
  const Verdict verdict = evaluator.Decide(v1::ACCESS_READ, absolute);
  if (verdict.allowed) return true;
  const v1::FileRule* deny = verdict.rule;
  const auto& rules = evaluator.rules();
  return std::any_of(rules.begin(), rules.end(), [&](const v1::FileRule* rule) {
    const bool prevails = deny == nullptr || deny->only_itself() || Reopens(*rule, *deny);
    return Allows(*rule, v1::ACCESS_READ) && prevails &&
           (MayStartBelow(*rule, absolute) || Matches(*rule, absolute));
  });
}

Result<> ListFolder(const Tree& tree, Folder& folder) {
  Result<UniqueFd> opened = tree.OpenDirectory(folder.path);
  if (!opened) return IsOutOfReach(opened.error()) ? Result<>() : Failure(opened.error());
  if (faccessat(opened->get(), ".", X_OK, 0) != 0) return {};
  folder.node = NodeFrom(TRY(StatusOf(opened->get())));
  for (DirectoryEntry& child : TRY(ListDirectory(std::move(*opened)))) {
    if (child.type == S_IFDIR) {
      folder.subfolders.push_back(std::move(child.name));
    } else {
      folder.files.push_back(std::move(child));
    }
  }
  return {};
}

}  // namespace

Result<> Survey::ForEachAt(size_t depth, const std::function<Result<>(Folder&)>& work) {
  return ForEachInParallel(levels[depth + 1] - levels[depth],
                           [&](size_t index) { return work(folders[levels[depth] + index]); });
}

bool IsOutOfReach(const Error& error) {
  return IsAbsence(error) || error.system_code == EACCES || error.system_code == EPERM;
}

Result<Survey> SurveyTree(const Tree& tree, const Evaluator& evaluator, const Strings& skipped) {
  const auto visit = [&](Folder& folder) {
    const std::string absolute = JoinPath(tree.path(), folder.path);
    const bool is_wanted = folder.path.empty() ||
                           (folder.path.size() <= kLongestPath && !Contains(skipped, absolute) &&
                            MayHoldReadable(evaluator, absolute));
    return is_wanted ? ListFolder(tree, folder) : Result<>();
  };
  IgnoreRules ignore_rules(tree.path());
  Survey survey{{Folder()}, {0}};
  std::vector<Folder>& folders = survey.folders;
  for (size_t depth = 0; survey.levels.back() < folders.size(); ++depth) {
    survey.levels.push_back(folders.size());
    TRY(survey.ForEachAt(depth, visit));
    for (size_t i = survey.levels[depth]; i < survey.levels[depth + 1]; ++i) {
      for (const std::string& name : std::exchange(folders[i].subfolders, {})) {
        Folder child{ChildPath(folders[i].path, name), i};
        child.is_git = folders[i].is_git || IsGitPath(name);
        child.is_ignored = folders[i].is_ignored ||
                           (!child.is_git && !ignore_rules.IgnoredRoot(child.path, true).empty());
        folders.push_back(std::move(child));
      }
    }
  }
  if (!Exists(folders[0].node)) return FailWithCode(EACCES, Cat("cannot enter ", tree.path()));
  return survey;
}

}  // namespace safehouse::copy
