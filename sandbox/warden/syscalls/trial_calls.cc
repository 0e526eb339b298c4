#include <fcntl.h>

#include "lib/policy/denials.h"
#include "sandbox/warden/syscalls/file_call_handler.h"

namespace safehouse {

void FileCallHandler::PutToTrial(v1::Operation operation, std::string_view label,
                                 const std::string& path) {
  Session& session = context_.session;
  if (session.trial() == nullptr) return;
  std::optional<v1::Denial> denial = session.trial()->JudgeFile(operation, path);
  if (denial && session.Decide(AccessFor(operation), path).allowed) {
    session.Record(ActorOf(thread_), label, std::move(*denial));
  }
}

void FileCallHandler::PutToTrial(const ObservedCall& call) {
  using enum CallKind;
  // A program is judged when it is recorded, and looking at a name is never refused.
  if (call.kind == kLook || call.kind == kAccess || call.kind == kExecute ||
      context_.session.policy().trial().files().empty()) {
    return;
  }
  const bool opens = call.kind == kOpen || call.kind == kOpenHow || call.kind == kCreate;
  const uint64_t flags = opens ? OpenFlags(call) : O_WRONLY;
  if ((flags & O_PATH) != 0) return;
  const bool writes = (flags & (O_WRONLY | O_RDWR | O_TRUNC | O_CREAT)) != 0;
  const auto judge = [&](const Target& target, bool may_be_new) {
    if (!target || (target->type == 0 && !may_be_new)) return;
    PutToTrial(writes ? v1::OPERATION_WRITE : v1::OPERATION_READ, call.label, target->path);
  };
  const bool follows = opens || call.kind == kTruncate || call.kind == kChangeMetadata;
  const bool creates = (flags & O_CREAT) != 0 || call.kind == kMakeDirectory ||
                       call.kind == kMakeNode || call.kind == kSymlink;
  judge(ResolveArgument(call.first, follows ? LastLink::kFollow : LastLink::kKeep), creates);
  if (call.kind == kLink || call.kind == kRename)
    judge(ResolveArgument(call.second, LastLink::kKeep), true);
}

}  // namespace safehouse
