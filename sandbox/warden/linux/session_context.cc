#include "sandbox/warden/linux/session_context.h"

#include "lib/base/files.h"
#include "lib/policy/features.h"
#include "sandbox/guard/git_guard.h"
#include "sandbox/linux/mount_calls.h"
#include "sandbox/linux/processes.h"

namespace safehouse {
namespace {

bool IsClosedAsProjectSecret(const Session& session, const std::string& path) {
  const v1::FileRule* rule = session.Decide(v1::ACCESS_WRITE, path).rule;
  return rule != nullptr && IsProjectSecretRule(*rule);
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
               // Making a file reveals nothing, so the process's name need not be trustworthy.
               (operation.file.type == S_IFDIR || ActorOf(thread).name == "git")) {
      context.secrets.Exempt(operand->path);
    }
  }
}

void NoteComingChange(SessionContext& context, pid_t thread, const FileOperation& operation) {
  using enum FileAction;
  const FileAction action = operation.action;
  if (action == kRead || action == kExecute || action == kWrite) return;
  // Only new content is the session's own: after a delete, the next file there may be the user's.
  if (action == kOpenToWrite || (action == kCreate && operation.file.type == S_IFREG)) {
    context.secrets.NoteWriteIntent(operation.file.path, operation.file.path);
  } else if ((action == kRename || action == kLink) && operation.file.type == S_IFREG) {
    context.secrets.NoteWriteIntent(operation.destination.path, operation.file.path);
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
                                      const FileOperation& operation) {
  SettleSecrets(*this, thread, operation);
  FileVerdict verdict = session.WithEvaluator([&](const Evaluator& evaluator) {
    return DecideFileOperation(evaluator, operation, session.IdForGrants());
  });
  if (verdict.error == 0) NoteComingChange(*this, thread, operation);
  if (!verdict.denial) return verdict;
  if (operation.action == FileAction::kCreate &&
      IsClosedAsProjectSecret(session, operation.file.path)) {
    verdict.denial->set_fix(
        Cat("create it yourself, or run with --enable ", NameOf(Feature::kProjectSecrets)));
  }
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
  session.Record(ActorOf(thread), label, std::move(denial));
}

UniqueFd SessionContext::OpenOnHost(std::string_view path, int flags, mode_t mode) const {
  return OpenBeneath(host_root.get(), session.HostPathOf(path), flags, mode);
}

}  // namespace safehouse
