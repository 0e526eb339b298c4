#include "cli/changes/helper/workspace.h"

#include "cli/changes/helper/overlay.h"
#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/policy/rules.h"
#include "lib/tree/bytes.h"
#include "sandbox/resolve/project_secrets.h"

namespace safehouse::copy {
namespace {

std::optional<UniqueFd> OpenIfUnchanged(const std::optional<Tree>& tree,
                                        const v1::CopyEntry& entry) {
  if (!tree) return std::nullopt;
  Result<UniqueFd> file = tree->OpenRegular(entry.path());
  const auto status = file ? StatusOf(file->get()) : Failure(file.error());
  if (!status) return std::nullopt;
  Node node = NodeFrom(*status);
  node.set_mode(entry.node().mode());
  if (!LooksSame(node, entry.node())) return std::nullopt;
  return std::move(*file);
}

}  // namespace

Result<Tree> OpenProject(const Copy& copy) {
  if (RealPath(copy.project()).value_or("") == copy.project()) return Tree::Open(copy.project());
  return Fail(Cat("the project ", copy.project(), " has been moved, removed or replaced by a link"),
              Cat("put it back, or take the work from ", copy.info.project().copy()));
}

Result<std::unique_ptr<Workspace>> Workspace::Open(const Copy& copy) {
  // A session may have shut the very root, or removed it.
  const std::string& root = copy.info.project().copy();
  if (access(root.c_str(), R_OK | X_OK) != 0 && mkdir(root.c_str(), 0700) != 0) {
    [[maybe_unused]] const int opened_up =
        fchmodat(AT_FDCWD, root.c_str(), 0700, AT_SYMLINK_NOFOLLOW);
  }
  Tree tree = TRY(Tree::Open(root));
  UniqueFd contents = TRY(OpenFile(copy.Path("contents"), O_RDWR));
  auto workspace = std::make_unique<Workspace>(copy, std::move(tree), std::move(contents));
  workspace->generation = copy.Generation();
  TRY(ReadMessage(JoinPath(copy.HistoryPath(workspace->generation), "baseline"),
                  workspace->baseline));
  TRY(UnpackCovered(workspace->tree, workspace->baseline));
  if (auto lower = Tree::Open(copy.info.overlay().lower())) workspace->lower_ = std::move(*lower);
  TRY(ReadMessage(copy.Path("policy"), workspace->policy_));
  workspace->evaluator_ = std::make_unique<Evaluator>(workspace->policy_);
  if (auto project = OpenProject(copy)) workspace->project_ = std::move(*project);
  return workspace;
}

std::optional<std::string> Workspace::WhyNotWritable(const std::string& path,
                                                     bool is_directory) const {
  Verdict verdict = evaluator_->Decide(v1::ACCESS_WRITE, JoinPath(copy.project(), path));
  // There, another case of a closed name is usually the same file.
  if (kIsDarwin && verdict.allowed) {
    verdict = evaluator_->Decide(v1::ACCESS_WRITE, JoinPath(copy.project(), ToLower(path)));
  }
  if (verdict.allowed) return std::nullopt;
  // A directory called .env is a virtual environment, and no secret.
  if (is_directory && verdict.rule != nullptr && IsProjectSecretRule(*verdict.rule)) {
    return WhyNotWritable(ChildPath(path, "anything"));
  }
  return verdict.rule == nullptr ? "not granted" : DescribeRule(*verdict.rule, policy_.home());
}

bool Workspace::IsWatched(const std::string& path) const {
  return evaluator_->FindMark(v1::FileRule::WATCH, JoinPath(copy.project(), path)) != nullptr;
}

std::optional<UniqueFd> Workspace::OpenUnchangedOriginal(const v1::CopyEntry& entry) const {
  // With an inode it has been applied, and what the lower layer has is older.
  std::optional<UniqueFd> carried =
      entry.inode() == 0 ? OpenIfUnchanged(lower_, entry) : std::nullopt;
  return carried ? std::move(carried) : OpenIfUnchanged(project_, entry);
}

Result<std::optional<std::string>> Workspace::StartingBytes(const v1::CopyEntry& entry,
                                                            size_t limit) const {
  if (entry.node().size() > limit) return std::optional<std::string>();
  if (entry.is_kept()) return std::optional(TRY(contents.Read(entry)));
  const std::optional<UniqueFd> original = OpenUnchangedOriginal(entry);
  if (!original) return std::optional<std::string>();
  return std::optional(TRY(ReadAt(original->get(), 0, entry.node().size())));
}

}  // namespace safehouse::copy
