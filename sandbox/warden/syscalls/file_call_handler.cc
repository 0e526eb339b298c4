#include "sandbox/warden/syscalls/file_call_handler.h"

#include <cstdio>
#include <cstring>

#include "lib/base/files.h"
#include "lib/policy/features.h"
#include "lib/policy/rules.h"
#include "sandbox/linux/processes.h"
#include "sandbox/warden/linux/git_writes.h"
#include "sandbox/warden/notices.h"
#include "sandbox/warden/syscalls/late_binds.h"

namespace safehouse {

PathNode FileCallHandler::Probe(const std::string& path) const {
  if (path == "/proc/self" || path == "/proc/thread-self") return {S_IFLNK, Cat(thread_)};
  if (path == "/dev/fd") return {S_IFLNK, "/proc/self/fd"};
  if (path == "/dev/stdin") return {S_IFLNK, "fd/0"};
  if (context_.mounts.KindAt(path) != v1::Mount::PRIVATE) {
    return ProbeHost(context_.session.HostPathOf(path));
  }
  const std::string tree = context_.mounts.Holding(path).path();
  const auto fd = state_.private_trees.find(tree);
  if (path == tree || fd == state_.private_trees.end()) return {S_IFDIR, {}};
  const std::string relative(RelativeTo(path, tree));
  PathNode node{FileType(relative, fd->second.get()), {}};
  if (node.type == S_IFLNK) node.link_target = ReadLink(relative, fd->second.get()).value_or("");
  return node;
}

std::optional<FileCallHandler::Name> FileCallHandler::NameFrom(int directory,
                                                               std::string text) const {
  std::optional<std::string> base =
      text.starts_with('/') ? "/" : directories_.PathOf(thread_, directory);
  if (text.empty() || !base || !base->starts_with('/')) return std::nullopt;
  return Name{directory, std::move(*base), std::move(text)};
}

std::optional<FileCallHandler::Name> FileCallHandler::ReadName(
    PathArgument argument, const std::optional<Name>& earlier) const {
  const int directory =
      argument.directory < 0 ? AT_FDCWD : static_cast<int>(arguments_[argument.directory]);
  std::string text = ReadPath(thread_, arguments_[argument.path]).value_or("");
  const auto is_relative = [](const std::string& path) { return !path.empty() && path[0] != '/'; };
  if (earlier && earlier->directory == directory && is_relative(earlier->text) && is_relative(text))
    return Name{directory, earlier->base, std::move(text)};
  return NameFrom(directory, std::move(text));
}

FileCallHandler::Target FileCallHandler::Resolve(const std::optional<Name>& name,
                                                 LastLink last) const {
  if (!name) return std::nullopt;
  // A descriptor reopened through /proc keeps the rights it came with, whatever its path.
  bool reopens_descriptor = false;
  const auto probe = [&](const std::string& path) {
    if (!IsWithin(path, "/dev") || IsWithin(path, "/dev/shm") || path == "/dev" ||
        path == "/dev/fd" || path == "/dev/stdin") {
      return Probe(path);
    }
    if (path == "/dev/stdout") return PathNode{S_IFLNK, "fd/1"};
    if (path == "/dev/stderr") return PathNode{S_IFLNK, "fd/2"};
    return PathNode{S_IFDIR, {}};  // ".." may lead out of it again
  };
  ResolvedPath resolved = ResolvePath(name->text, probe, last, name->base);
  for (const ResolvedPath::Hop& link : resolved.links) {
    reopens_descriptor |= IsWithin(link.path, "/proc") && link.target == resolved.path;
  }
  if (reopens_descriptor) context_.changes.NoteUnseenWrites(resolved.path);
  const bool kernels_own =
      IsWithin(resolved.path, "/proc") ||
      (IsWithin(resolved.path, "/dev") && !IsWithin(resolved.path, "/dev/shm"));
  if (!resolved.parent_exists || reopens_descriptor || kernels_own) return std::nullopt;
  return resolved;
}

FileCallHandler::Target FileCallHandler::ResolveArgument(PathArgument argument,
                                                         LastLink last) const {
  return Resolve(ReadName(argument), last);
}

bool FileCallHandler::HasFlag(const ObservedCall& call, uint64_t flag) const {
  return call.flags >= 0 && (arguments_[call.flags] & flag) != 0;
}

FileCallHandler::Target FileCallHandler::ResolveFirst(const ObservedCall& call) const {
  return ResolveArgument(call.first,
                         HasFlag(call, AT_SYMLINK_NOFOLLOW) ? LastLink::kKeep : LastLink::kFollow);
}

// Without FUSE, a path that nothing has bound is not there at all.
bool FileCallHandler::IsMissingInside(const std::string& path) const {
  return context_.session.tier() == v1::TIER_BINDS_ONLY &&
         context_.mounts.KindAt(path) == v1::Mount::ROOT && !context_.mounts.SkeletonHas(path);
}

void FileCallHandler::NoteIfHidden(const std::optional<Name>& name, const Target& target,
                                   v1::Operation operation, std::string_view label) {
  if (!name || (target && target->type != 0)) return;
  hidden_.Consider(thread_, operation, label,
                   target ? target->path : NormalizePath(name->text, name->base));
}

Answer FileCallHandler::Judge(pid_t thread, const ObservedCall& call, const __u64* arguments) {
  thread_ = thread;
  arguments_ = arguments;
  const auto kept = [&] { return ResolveArgument(call.first, LastLink::kKeep); };
  switch (call.kind) {
    case CallKind::kLook:
      if (const Target target = ResolveFirst(call); target && IsMissingInside(target->path)) {
        JudgeExisting(target, FileAction::kRead, call.label);
      }
      return kProceed;
    case CallKind::kAccess:
      return JudgeAccess(call);
    case CallKind::kExecute:
      return JudgeExecute(call);
    case CallKind::kMakeDirectory:
      return JudgeNew(kept(), call.label, S_IFDIR);
    case CallKind::kMakeNode:
      return JudgeNew(kept(), call.label, S_IFIFO);
    case CallKind::kSymlink:
      shortcuts_.ForgetFolder();
      return JudgeNew(kept(), call.label, S_IFLNK, ReadPath(thread, arguments[0]));
    case CallKind::kLink:
    case CallKind::kRename:
      shortcuts_.ForgetFolder();
      return JudgeMove(call);
    case CallKind::kDelete:
      return JudgeExisting(kept(), FileAction::kDelete, call.label);
    case CallKind::kTruncate:
      return JudgeExisting(ResolveFirst(call), FileAction::kTruncate, call.label);
    case CallKind::kChangeMetadata:
      return JudgeExisting(ResolveFirst(call), FileAction::kChangeMetadata, call.label);
    case CallKind::kChangeLinkMetadata:
      return JudgeExisting(kept(), FileAction::kChangeMetadata, call.label);
    default:
      return JudgeOpen(call);
  }
}

Answer FileCallHandler::Authorize(std::string_view label, const FileOperation& operation) {
  const FileVerdict verdict = context_.Authorize(thread_, label, operation);
  const bool reading =
      operation.action == FileAction::kRead || operation.action == FileAction::kExecute;
  if (verdict.error == 0 && !reading) state_.saw_writes = true;
  // As the FUSE tree does, let a routine probe find nothing.
  const bool hidden =
      reading && verdict.denial && verdict.denial->quiet() && IsMissingInside(operation.file.path);
  return verdict.error == 0 || hidden ? kProceed : Answer{false, verdict.error};
}

Answer FileCallHandler::JudgeExisting(const Target& target, FileAction action,
                                      std::string_view label) {
  if (!target || target->type == 0) return kProceed;
  // Without FUSE every open comes here. A new secret is left to the file watcher, as it is with
  // FUSE.
  if (action == FileAction::kRead && context_.session.CanRead(target->path)) return kProceed;
  if (action == FileAction::kRead && HideFromUpwardSearch(target->path, label))
    return {false, ENOENT};
  return Authorize(label, {action, {target->path, target->type}});
}

Answer FileCallHandler::JudgeNew(const Target& target, std::string_view label, mode_t type,
                                 std::optional<std::string> link_target) {
  if (!target || (target->type != 0 && !IsMissingInside(target->path))) return kProceed;
  const Answer answer =
      Authorize(label, {FileAction::kCreate, {target->path, type}, {}, std::move(link_target)});
  return answer.proceed ? ProvideIfUnbound(target->path, label, type) : answer;
}

// Flags that cannot be read count as O_PATH, which opens nothing.
uint64_t FileCallHandler::OpenFlags(const ObservedCall& call) const {
  uint64_t flags = call.kind == CallKind::kCreate ? O_WRONLY | O_CREAT : arguments_[call.flags];
  if (call.kind != CallKind::kOpenHow) return flags;
  const std::string how = ReadBytes(thread_, flags, sizeof flags).value_or("");
  if (how.empty()) return O_PATH;
  std::memcpy(&flags, how.data(), sizeof flags);
  return flags;
}

Answer FileCallHandler::JudgeOpen(const ObservedCall& call) {
  const uint64_t flags = OpenFlags(call);
  const bool writes = (flags & (O_WRONLY | O_RDWR | O_TRUNC)) != 0;
  const bool exclusive = (flags & O_CREAT) != 0 && (flags & O_EXCL) != 0;
  if ((flags & O_PATH) != 0 ||
      (!writes && (flags & O_CREAT) == 0 && context_.session.tier() == v1::TIER_FULL)) {
    return kProceed;
  }
  const std::optional<Name> name = ReadName(call.first);
  if (name && writes && shortcuts_.IsPlainWrite(name->base, name->text, exclusive)) {
    state_.saw_writes = true;
    context_.writes.BeforeChange(
        thread_, {FileAction::kOpenToWrite, {NormalizePath(name->text, name->base), S_IFREG}});
    return kProceed;
  }
  const Target target =
      Resolve(name, exclusive || (flags & O_NOFOLLOW) != 0 ? LastLink::kKeep : LastLink::kFollow);
  if (!name && writes) context_.changes.NoteUnseenWrites("/");
  if (!target || (flags & O_CREAT) == 0) {
    NoteIfHidden(name, target, writes ? v1::OPERATION_WRITE : v1::OPERATION_READ, "open");
  }
  if (!target || target->type == S_IFLNK) return kProceed;
  if (target->type == 0 && (flags & O_CREAT) == 0) return kProceed;
  if (writes && (flags & O_CREAT) != 0) {
    UniqueFd pipe = OfferCheckedWrite(context_, thread_, {target->path, target->type});
    if (pipe) return {false, 0, pipe.Release(), (flags & O_CLOEXEC) != 0};
  }
  if (target->type == 0 || exclusive) return JudgeNew(target, "create", S_IFREG);
  RebindIfReplaced(context_, target->path);
  const bool is_folder = target->type == S_IFDIR;
  if (writes ? is_folder && (flags & O_TMPFILE) != O_TMPFILE
             : !is_folder && (flags & O_DIRECTORY) != 0) {
    return kProceed;
  }
  if (!writes && target->type == S_IFREG) {
    if (context_.session.tier() == v1::TIER_FULL) return kProceed;
    if (const std::optional<Answer> view = OfferView(target->path, flags)) return *view;
  }
  return JudgeExisting(target, writes ? FileAction::kOpenToWrite : FileAction::kRead,
                       is_folder && !writes ? "list" : "open");
}

Answer FileCallHandler::JudgeExecute(const ObservedCall& call) {
  const Target target = ResolveFirst(call);
  if (!target || target->type != S_IFREG) return kProceed;
  const std::string& path = target->path;
  if (!JudgeExisting(target, FileAction::kExecute, call.label).proceed) return kRefuseCall;
  if (!context_.session.WithEvaluator(
          [&](const Evaluator& e) { return e.IsListedCommand(path); })) {
    context_.Refuse(thread_, call.label, context_.session.Explain(v1::OPERATION_EXEC, path));
    return kRefuseCall;
  }
  if (context_.session.CanRead(path) && state_.programs.Add(path)) {
    v1::Event event;
    event.mutable_program()->set_path(path);
    context_.session.recorder().Record(std::move(event));
  }
  TellIfProgramIsBlind(context_.session, BaseName(path));
  const Strings arguments = ReadArguments(thread_, arguments_[call.first.path + 1]);
  hidden_.ConsiderArguments(thread_, BaseName(path), arguments);
  context_.commands.BeforeExec(thread_, arguments);
  return kProceed;
}

// The session may create `path`, but the kernel would refuse where no writable mount holds it.
Answer FileCallHandler::ProvideIfUnbound(const std::string& path, std::string_view label,
                                         mode_t type) {
  const v1::Mount::Kind kind = context_.mounts.KindAt(path);
  if (kind != v1::Mount::READ_ONLY &&
      (kind != v1::Mount::ROOT || context_.session.tier() != v1::TIER_BINDS_ONLY)) {
    return kProceed;
  }
  if (CreateAndBind(context_, path, type)) return type == S_IFDIR ? Answer{false, 0} : kProceed;
  v1::Denial denial = context_.session.Explain(v1::OPERATION_WRITE, path);
  denial.set_rule("granted, but without FUSE it cannot be created");
  denial.set_fix("see `safehouse doctor`");
  denial.set_sensitive(false);
  // Programs that save through a temporary name fall back on writing in place.
  const Verdict verdict = context_.session.Decide(v1::ACCESS_WRITE, path);
  denial.set_quiet(verdict.rule != nullptr && IsBuiltIn(verdict.rule->origin()));
  context_.Refuse(thread_, label, std::move(denial));
  return kRefuseCall;
}

Answer FileCallHandler::JudgeMove(const ObservedCall& call) {
  const bool linking = call.kind == CallKind::kLink;
  const bool exchanging = !linking && HasFlag(call, RENAME_EXCHANGE);
  const bool follows = linking && HasFlag(call, AT_SYMLINK_FOLLOW);
  const std::optional<Name> source = ReadName(call.first);
  const Target from = Resolve(source, follows ? LastLink::kFollow : LastLink::kKeep);
  const Target to = Resolve(ReadName(call.second, source), LastLink::kKeep);
  if (!to) context_.changes.NoteUnseenWrites("/");
  // A descriptor can be linked too, and nothing is known of what it holds.
  if (linking && (!from || (follows && from->type == 0))) return JudgeNew(to, call.label, S_IFIFO);
  if (!from || !to || from->type == 0 || (to->type == 0 ? exchanging : linking)) return kProceed;
  FileOperation move = context_.DescribeRename({from->path, from->type}, {to->path, to->type});
  if (linking || exchanging) move.action = linking ? FileAction::kLink : FileAction::kExchange;
  if (const Answer answer = Authorize(call.label, move); !answer.proceed) return answer;
  for (const Operand* moved : {&move.file, exchanging ? &move.destination : &move.file}) {
    if (moved->type != S_IFDIR || !context_.mounts.IsHeldInPlace(moved->path)) continue;
    v1::Denial denial = context_.session.Explain(v1::OPERATION_WRITE, moved->path);
    denial.set_rule("it holds a closed or protected file, and so stays where it is");
    denial.set_fix("move it outside the sandbox");
    context_.Refuse(thread_, call.label, std::move(denial));
    return {false, EBUSY};
  }
  // What a folder holds gets new names, and no call shows them.
  if (from->type == S_IFDIR) context_.changes.NoteUnseenWrites(to->path);
  if (exchanging && to->type == S_IFDIR) context_.changes.NoteUnseenWrites(from->path);
  if (state_.own_sockets.Has(from->path)) state_.own_sockets.Add(to->path);
  return to->type == 0 ? ProvideIfUnbound(to->path, call.label, S_IFIFO) : kProceed;
}

Answer FileCallHandler::JudgeSocket(pid_t thread, const std::string& name, bool binding) {
  thread_ = thread;
  const std::optional<Name> named = NameFrom(AT_FDCWD, name);
  const Target target = Resolve(named, binding ? LastLink::kKeep : LastLink::kFollow);
  if (!binding) NoteIfHidden(named, target, v1::OPERATION_CONNECT, "connect");
  if (!target) return kProceed;
  const std::string& path = target->path;
  if (binding) {
    if (target->type == 0) state_.own_sockets.Add(path);
    return JudgeNew(target, "create", S_IFSOCK);
  }
  if (target->type == S_IFSOCK) PutToTrial(v1::OPERATION_CONNECT, "connect", path);
  const v1::Mount holder = context_.mounts.Holding(path);
  if (holder.type() == S_IFSOCK) NoteUseOfSocket(context_, thread_, holder);
  if (target->type != S_IFSOCK || state_.own_sockets.Has(path) ||
      holder.kind() == v1::Mount::PRIVATE ||
      context_.session.Decide(v1::ACCESS_CONNECT, path).allowed ||
      (HasFeature(context_.session.policy(), Feature::kHostSockets) &&
       (IsBind(holder) || context_.session.tier() == v1::TIER_LANDLOCK_ONLY))) {
    return kProceed;
  }
  context_.Refuse(thread_, "connect", context_.session.Explain(v1::OPERATION_CONNECT, path));
  return kRefuseCall;
}

}  // namespace safehouse
