#include "sandbox/guard/parent_folders.h"
#include "sandbox/warden/syscalls/file_call_handler.h"

// Without FUSE, the handler gives the answers that the policy file system would give for a closed
// name. A race can only lose such an answer, and then the kernel refuses.
namespace safehouse {

bool FileCallHandler::HideFromUpwardSearch(const std::string& path, std::string_view label) {
  const Session& session = context_.session;
  if (session.tier() == v1::TIER_FULL) return false;
  // The name that is searched for may be a folder, such as node_modules.
  std::string_view name = path;
  while (name != "/" && !IsWithin(session.policy().workdir(), ParentOf(name)))
    name = ParentOf(name);
  const UpwardSearch search = session.WithEvaluator(
      [&](const Evaluator& evaluator) { return ClassifyUpwardSearch(evaluator, name); });
  if (search == UpwardSearch::kNone) return false;
  v1::Denial denial = session.Explain(v1::OPERATION_READ, name);
  denial.set_quiet(denial.quiet() || search == UpwardSearch::kForWorkspace);
  context_.Refuse(thread_, label, std::move(denial));
  return true;
}

Answer FileCallHandler::JudgeAccess(const ObservedCall& call) {
  const Target target = ResolveFirst(call);
  if (!target || target->type == 0) return kProceed;
  const auto mode = static_cast<int>(arguments_[call.first.path + 1]);
  const v1::Access access = (mode & W_OK) != 0 ? v1::ACCESS_WRITE : v1::ACCESS_READ;
  const std::string& path = target->path;
  const bool is_closed = !context_.session.Decide(access, path).allowed;
  const bool seems_open =
      is_closed &&
      (target->type == S_IFDIR ? context_.session.WithEvaluator([&](const Evaluator& evaluator) {
        return LeadsToGrant(evaluator, access, path);
      })
                               : (mode & ~R_OK) == 0 && state_.views.Find(context_, thread_, path));
  if (seems_open) return {false, 0};
  if (IsMissingInside(path)) JudgeExisting(target, FileAction::kRead, call.label);
  return kProceed;
}

std::optional<Answer> FileCallHandler::OfferView(const std::string& path, uint64_t flags) {
  if (context_.session.CanRead(path)) return std::nullopt;
  // It may be a committed file that nobody has looked at yet.
  context_.secrets.ConsiderOnce(path, S_IFREG);
  UniqueFd view = state_.views.Open(context_, thread_, path);
  if (!view) return std::nullopt;
  return Answer{false, 0, view.Release(), (flags & O_CLOEXEC) != 0};
}

}  // namespace safehouse
