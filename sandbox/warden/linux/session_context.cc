#include "sandbox/warden/linux/session_context.h"

#include "lib/base/files.h"
#include "sandbox/guard/git_guard.h"
#include "sandbox/linux/mount_calls.h"
#include "sandbox/linux/processes.h"
#include "sandbox/warden/asking/proposals.h"
#include "sandbox/warden/linux/git_writes.h"
#include "sandbox/warden/linux/held_call.h"

namespace safehouse {
namespace {

bool IsClosedAsProjectSecret(const Session& session, const std::string& path) {
  const v1::FileRule* rule = session.Decide(v1::ACCESS_WRITE, path).rule;
  return rule != nullptr && IsProjectSecretRule(*rule);
}

// Making a file reveals nothing. But if it had a second name, that would stay open when the host
// put a secret in it.
bool MayTakeSecretName(const SessionContext& context, pid_t thread,
                       const FileOperation& operation) {
  if (operation.file.type == S_IFDIR) return true;
  // A checkout makes links too. That is no more than a convenience, so any program may claim it.
  if (operation.file.type != S_IFREG) return ActorOf(thread).name == "git";
  struct stat status {};
  return operation.action == FileAction::kCreate ||
         (operation.action != FileAction::kLink && context.session.CanWrite(operation.file.path) &&
          fstat(context.OpenOnHost(operation.file.path).get(), &status) == 0 &&
          status.st_nlink == 1);
}

// The default rules close a name, and what the file is or holds has the last word.
void SettleSecrets(SessionContext& context, pid_t thread, const FileOperation& operation) {
  // Neither reveals anything, and a harmless file that its mode makes unreadable would be closed.
  if (operation.action == FileAction::kWrite || (operation.action == FileAction::kChangeMetadata &&
                                                 context.session.CanWrite(operation.file.path))) {
    return;
  }
  const bool creating = operation.action == FileAction::kCreate;
  for (const Operand* operand : {&operation.file, &operation.destination}) {
    if (operand->path.empty()) continue;
    if (operand->type != 0 && !creating) {
      context.secrets.ConsiderOnce(operand->path, operand->type);
    } else if ((creating || operand == &operation.destination) &&
               IsClosedAsProjectSecret(context.session, operand->path) &&
               MayTakeSecretName(context, thread, operation)) {
      context.secrets.Exempt(operand->path);
    }
  }
}

void NoteComingChange(SessionContext& context, pid_t thread, const FileOperation& operation,
                      Witness witness) {
  using enum FileAction;
  const FileAction action = operation.action;
  if (action == kRead || action == kExecute || action == kWrite) return;
  context.writes.BeforeChange(thread, operation);
  const Operand& file = operation.file;
  const bool moves = action == kRename || action == kLink || action == kMoveWithFolder;
  if (file.type == S_IFREG && (action == kOpenToWrite || action == kCreate)) {
    // One open must be announced once, or a reader in between would count as a second writer.
    const bool policy_fs_follows = witness == Witness::kSyscallHandler &&
                                   context.session.tier() == v1::TIER_FULL &&
                                   context.mounts.KindAt(file.path) == v1::Mount::ROOT;
    if (!policy_fs_follows) context.secrets.NoteWriteIntent(thread, file.path);
  } else if (file.type == S_IFREG && moves) {
    context.secrets.NoteMoveIntent(file.path, operation.destination.path);
  } else if (file.type == S_IFREG && action == kDelete) {
    context.secrets.NoteDeleteIntent(file.path);
  } else if (file.type == S_IFDIR && action == kRename) {
    context.secrets.NoteFolderMoveIntent(file.path);
  }
  for (const Operand* operand : {&operation.file, &operation.destination}) {
    if (!operand->path.empty() &&
        context.session.FindMark(v1::FileRule::WATCH, operand->path) != nullptr) {
      context.changes.NoteWriteIntent(operand->path, ActorOf(thread));
    }
  }
}

}  // namespace

FileVerdict SessionContext::Authorize(pid_t thread, std::string_view label,
                                      const FileOperation& operation, Witness witness) {
  SettleSecrets(*this, thread, operation);
  FileVerdict verdict = session.WithEvaluator([&](const Evaluator& evaluator) {
    return DecideFileOperation(evaluator, operation, session.IdForGrants());
  });
  // A second name would stay open when the host put a secret in it, so programs are told to copy.
  if (verdict.error == 0 && operation.action == FileAction::kLink &&
      secrets.MayNeedClosing(operation.file.path)) {
    return {EXDEV};
  }
  if (verdict.error == 0) NoteComingChange(*this, thread, operation, witness);
  if (verdict.error == 0 && session.questions().has_passes()) {
    const bool reads =
        operation.action == FileAction::kRead || operation.action == FileAction::kExecute;
    const Operand& last =
        operation.destination.path.empty() ? operation.file : operation.destination;
    session.questions().NoteUse(MakeRequest(
        reads ? v1::AccessRequest::READ : v1::AccessRequest::WRITE, last.path, ActorOf(thread)));
  }
  if (!verdict.denial) return verdict;
  if (operation.action == FileAction::kDelete && IsSuppliedHook(*this, operation.file.path)) {
    return {};
  }
  AdviseOnGitHooks(*this, thread, operation, *verdict.denial);
  Refuse(thread, label, *verdict.denial);
  return verdict;
}

FileOperation SessionContext::DescribeRename(Operand from, Operand to) const {
  FileOperation rename{FileAction::kRename, std::move(from), std::move(to)};
  if (ClassifyGitFile(session.policy(), rename.destination.path) == GitFile::kOther) return rename;
  const auto read = [&](const Operand& file) -> Result<std::string> {
    if (file.type != S_IFREG) return Fail("it is no file");
    return ReadAll(OpenOnHost(file.path, O_RDONLY | O_NONBLOCK).get(), kMebibyte);
  };
  if (Result<std::string> content = read(rename.file)) rename.content = std::move(*content);
  rename.replaced_content = read(rename.destination).value_or("");
  return rename;
}

void SessionContext::Refuse(pid_t thread, std::string_view label, v1::Denial denial) {
  denial = session.Attribute(ActorOf(thread), label, std::move(denial));
  if (!HeldCall::SetAside(denial)) session.recorder().RecordDenial(std::move(denial));
}

UniqueFd SessionContext::OpenOnHost(std::string_view path, int flags, mode_t mode) const {
  return OpenBeneath(host_root.get(), session.HostPathOf(path), flags, mode);
}

}  // namespace safehouse
