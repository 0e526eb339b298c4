#include "sandbox/warden/syscalls/file_call_handler.h"

#include <cstring>

#include "lib/base/files.h"
#include "lib/policy/features.h"
#include "sandbox/guard/git_guard.h"
#include "sandbox/warden/linux/git_checks.h"
#include "sandbox/warden/linux/processes.h"
#include "sandbox/warden/syscalls/late_binds.h"

namespace safehouse {
namespace {

constexpr size_t kMaxRemembered = 10'000;

}  // namespace

PathNode FileCallHandler::Probe(const std::string& path) const {
  if (path == "/proc/self" || path == "/proc/thread-self") return {S_IFLNK, Cat(thread_)};
  if (path == "/dev/fd") return {S_IFLNK, "/proc/self/fd"};
  if (context_.mounts.KindAt(path) != v1::Mount::PRIVATE) {
    return ProbeHost(context_.session.HostPathOf(path));
  }
  const std::string tree = context_.mounts.Holding(path).path();
  const auto fd = private_trees_.find(tree);
  if (path == tree || fd == private_trees_.end()) return {S_IFDIR, {}};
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
  return Name{std::move(*base), std::move(text)};
}

std::optional<FileCallHandler::Name> FileCallHandler::ReadName(PathArgument argument) const {
  const int directory =
      argument.directory < 0 ? AT_FDCWD : static_cast<int>(arguments_[argument.directory]);
  return NameFrom(directory, ReadPath(thread_, arguments_[argument.path]).value_or(""));
}

FileCallHandler::Target FileCallHandler::Resolve(const std::optional<Name>& name,
                                                 LastLink last) const {
  if (!name) return std::nullopt;
  if (Target direct = shortcuts_.ResolveWithoutLinks(name->base, name->text)) return direct;
  // A descriptor reopened through /proc keeps the rights it came with, whatever its path.
  bool reopens_descriptor = false;
  const auto probe = [&](const std::string& path) {
    if (!IsWithin(path, "/dev") || IsWithin(path, "/dev/shm") || path == "/dev" ||
        path == "/dev/fd") {
      return Probe(path);
    }
    return PathNode();
  };
  ResolvedPath resolved = ResolvePath(name->text, probe, last, name->base);
  for (const ResolvedPath::Hop& link : resolved.links) {
    reopens_descriptor |= IsWithin(link.path, "/proc") && link.target == resolved.path;
  }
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

LastLink FileCallHandler::LastLinkFor(const ObservedCall& call) const {
  const bool kept = call.flags >= 0 && (arguments_[call.flags] & AT_SYMLINK_NOFOLLOW) != 0;
  return kept ? LastLink::kKeep : LastLink::kFollow;
}

// Without FUSE, a path that nothing has bound is not there at all.
bool FileCallHandler::IsMissingInside(const std::string& path) const {
  const LiveMounts& mounts = context_.mounts;
  return mounts.exist() && !mounts.has_fuse() && mounts.KindAt(path) == v1::Mount::ROOT &&
         !mounts.SkeletonHas(path);
}

Answer FileCallHandler::Judge(pid_t thread, const ObservedCall& call, const __u64* arguments) {
  thread_ = thread;
  arguments_ = arguments;
  const auto kept = [&] { return ResolveArgument(call.first, LastLink::kKeep); };
  switch (call.kind) {
    case CallKind::kLook: {
      const Target target = ResolveArgument(call.first, LastLinkFor(call));
      if (target && IsMissingInside(target->path))
        JudgeRead(target, v1::OPERATION_READ, call.action);
      return kProceed;
    }
    case CallKind::kExecute:
      return JudgeExecute(call);
    case CallKind::kMakeDirectory:
      return JudgeNew(kept(), call.action, S_IFDIR);
    case CallKind::kMakeNode:
      return JudgeNew(kept(), call.action, S_IFIFO);
    case CallKind::kSymlink: {
      shortcuts_.ForgetFolder();
      const Target link = kept();
      const Answer answer = JudgeNew(link, call.action, S_IFLNK);
      if (!answer.proceed || !link ||
          IsSymlinkProbe(link->path, ReadPath(thread, arguments[0]).value_or(""))) {
        return answer;
      }
      return DenyIf(call.action, CheckAlias(context_.session, link->path));
    }
    case CallKind::kLink:
    case CallKind::kRename:
      shortcuts_.ForgetFolder();
      return JudgeMove(call);
    case CallKind::kDelete:
      return JudgeRemoval(kept(), call.action);
    case CallKind::kTruncate:
    case CallKind::kChangeMetadata:
      return JudgeChange(ResolveArgument(call.first, LastLinkFor(call)), call.action);
    case CallKind::kChangeLinkMetadata:
      return JudgeChange(kept(), call.action);
    default:
      return JudgeOpen(call);
  }
}

Answer FileCallHandler::JudgeOpen(const ObservedCall& call) {
  uint64_t flags = call.kind == CallKind::kCreate ? O_WRONLY | O_CREAT : arguments_[call.flags];
  if (call.kind == CallKind::kOpenHow) {
    const std::string how = ReadBytes(thread_, flags, sizeof flags).value_or("");
    if (how.empty()) return kProceed;
    std::memcpy(&flags, how.data(), sizeof flags);
  }
  const bool writes = (flags & (O_WRONLY | O_RDWR | O_TRUNC)) != 0;
  const bool exclusive = (flags & O_CREAT) != 0 && (flags & O_EXCL) != 0;
  if ((flags & O_PATH) != 0 || (!writes && (flags & O_CREAT) == 0 && context_.mounts.has_fuse())) {
    return kProceed;
  }
  const std::optional<Name> name = ReadName(call.first);
  if (name && writes && shortcuts_.IsPlainWrite(name->base, name->text, exclusive)) {
    saw_writes_ = true;
    return kProceed;
  }
  const Target target =
      Resolve(name, exclusive || (flags & O_NOFOLLOW) != 0 ? LastLink::kKeep : LastLink::kFollow);
  if (!target || target->type == S_IFLNK) return kProceed;
  if (target->type == 0 && (flags & O_CREAT) == 0) return kProceed;
  if (target->type != 0 && exclusive) return JudgeNew(target, "create", S_IFREG);
  RebindIfReplaced(context_, target->path);
  if (target->type != 0 && !writes) {
    if ((flags & O_DIRECTORY) != 0 && target->type != S_IFDIR) return kProceed;
    return JudgeRead(target, v1::OPERATION_READ, target->type == S_IFDIR ? "list" : "open");
  }
  if (target->type == S_IFDIR && (flags & O_TMPFILE) != O_TMPFILE) return kProceed;
  const Answer answer =
      target->type == 0 ? JudgeNew(target, "create", S_IFREG) : JudgeChange(target, "open");
  return answer.proceed ? DenyIf("open", CheckWritingInPlace(context_.session, target->path))
                        : answer;
}

Answer FileCallHandler::JudgeRead(const Target& target, v1::Operation operation,
                                  std::string_view action) {
  if (!target || target->type == 0 || context_.session.CanRead(target->path)) return kProceed;
  context_.secrets.ConsiderOnce(target->path, target->type);
  if (context_.session.CanRead(target->path)) return kProceed;
  v1::Denial denial = context_.session.Explain(operation, target->path);
  // As the FUSE tree does, let a routine probe find nothing.
  const bool hidden = denial.quiet() && IsMissingInside(target->path);
  context_.Refuse(thread_, action, std::move(denial));
  return hidden ? kProceed : kRefused;
}

Answer FileCallHandler::JudgeExecute(const ObservedCall& call) {
  const Target target = ResolveArgument(call.first, LastLinkFor(call));
  if (!target || target->type != S_IFREG) return kProceed;
  const std::string& path = target->path;
  if (!JudgeRead(target, v1::OPERATION_EXEC, call.action).proceed) return kRefused;
  if (!context_.session.WithEvaluator(
          [&](const Evaluator& e) { return e.IsListedCommand(path); })) {
    context_.Refuse(thread_, call.action, v1::OPERATION_EXEC, path);
    return kRefused;
  }
  if (programs_.size() < kMaxRemembered && context_.session.CanRead(path) &&
      programs_.insert(path).second) {
    new_program_ = path;
  }
  return kProceed;
}

void FileCallHandler::RecordNewProgram() {
  if (new_program_.empty()) return;
  v1::Event event;
  event.mutable_program()->set_path(std::exchange(new_program_, ""));
  context_.session.recorder().Record(std::move(event));
}

Answer FileCallHandler::JudgeChange(const Target& target, std::string_view action) {
  if (!target || target->type == 0) return kProceed;
  if (!context_.session.CanWrite(target->path))
    context_.secrets.ConsiderOnce(target->path, target->type);
  if (!context_.session.CanWrite(target->path)) {
    context_.Refuse(thread_, action, v1::OPERATION_WRITE, target->path);
    return kRefused;
  }
  saw_writes_ = true;
  context_.NoteWriteIntent(thread_, action, target->path);
  return kProceed;
}

Answer FileCallHandler::JudgeRemoval(const Target& target, std::string_view action) {
  const Answer answer = JudgeChange(target, action);
  if (!answer.proceed || !target || target->type != S_IFDIR || action != "rename" ||
      !context_.mounts.IsHeldInPlace(target->path)) {
    return answer;
  }
  v1::Denial denial = context_.session.Explain(v1::OPERATION_WRITE, target->path);
  denial.set_rule("it holds a closed or protected file, and so stays where it is");
  denial.set_fix("move it outside the sandbox");
  DenyIf(action, std::move(denial));
  return {false, EBUSY};
}

Answer FileCallHandler::JudgeNew(const Target& target, std::string_view action, mode_t type) {
  if (!target || (target->type != 0 && !IsMissingInside(target->path))) return kProceed;
  const std::string& path = target->path;
  if (!context_.MayCreate(thread_, path, type)) {
    context_.Refuse(thread_, action, v1::OPERATION_WRITE, path);
    return kRefused;
  }
  saw_writes_ = true;
  if (type == S_IFLNK && !DenyIf(action, context_.CheckLink(path)).proceed) return kRefused;
  context_.NoteWriteIntent(thread_, action, path);
  const LiveMounts& mounts = context_.mounts;
  const v1::Mount::Kind kind = mounts.KindAt(path);
  const bool kernel_would_refuse =
      mounts.exist() &&
      (kind == v1::Mount::READ_ONLY || (kind == v1::Mount::ROOT && !mounts.has_fuse()));
  return kernel_would_refuse ? Provide(path, action, type) : kProceed;
}

Answer FileCallHandler::Provide(const std::string& path, std::string_view action, mode_t type) {
  if (CreateAndBind(context_, path, type)) return type == S_IFDIR ? Answer{false, 0} : kProceed;
  v1::Denial denial = context_.session.Explain(v1::OPERATION_WRITE, path);
  denial.set_rule("granted, but without FUSE it cannot be created");
  denial.set_fix("see `safehouse doctor`");
  denial.set_sensitive(false);
  // Programs that save through a temporary name fall back on writing in place.
  const Verdict verdict = context_.session.Decide(v1::ACCESS_WRITE, path);
  denial.set_quiet(verdict.rule != nullptr && IsBuiltIn(verdict.rule->origin()));
  return DenyIf(action, std::move(denial));
}

Answer FileCallHandler::JudgeMove(const ObservedCall& call) {
  const bool linking = call.kind == CallKind::kLink;
  const Target from = ResolveArgument(call.first, LastLink::kKeep);
  const Target to = ResolveArgument(call.second, LastLink::kKeep);
  if (!from || !to || from->type == 0 || (linking && to->type != 0)) return kProceed;
  // Linking a file that is merely readable fails as across devices, and programs then copy it.
  const Answer source =
      linking ? JudgeRead(from, v1::OPERATION_READ, call.action) : JudgeRemoval(from, call.action);
  if (!source.proceed) return source;
  const Answer destination =
      to->type == 0 ? JudgeNew(to, call.action, from->type == S_IFLNK ? S_IFLNK : S_IFIFO)
                    : JudgeChange(to, call.action);
  if (!destination.proceed) return destination;
  // On this error mv copies instead, and each name is then judged.
  if (from->type == S_IFDIR && context_.LeadsToDeniedName(to->path)) return {false, EXDEV};
  context_.NoteReplacement(to->path);
  if (own_sockets_.contains(from->path)) own_sockets_.insert(to->path);
  if (ClassifyGitFile(context_.session.policy(), to->path) == GitFile::kOther) return kProceed;
  const auto read = [&](const Target& file) {
    return ReadFile(context_.session.HostPathOf(file->path));
  };
  return DenyIf(call.action, CheckContent(context_.session, to->path, read(to).value_or(""),
                                          from->type == S_IFREG ? read(from).value_or("?") : "?"));
}

Answer FileCallHandler::JudgeSocket(pid_t thread, const std::string& name, bool binding) {
  thread_ = thread;
  const Target target =
      Resolve(NameFrom(AT_FDCWD, name), binding ? LastLink::kKeep : LastLink::kFollow);
  if (!target) return kProceed;
  const std::string& path = target->path;
  if (binding) {
    if (target->type == 0 && own_sockets_.size() < kMaxRemembered) own_sockets_.insert(path);
    return JudgeNew(target, "create", S_IFSOCK);
  }
  const v1::Mount holder = context_.mounts.Holding(path);
  if (target->type != S_IFSOCK || own_sockets_.contains(path) ||
      holder.kind() == v1::Mount::PRIVATE ||
      context_.session.Decide(v1::ACCESS_CONNECT, path).allowed ||
      (HasFeature(context_.session.policy(), Feature::kHostSockets) &&
       (IsBind(holder) || !context_.mounts.exist()))) {
    return kProceed;
  }
  context_.Refuse(thread_, "connect", v1::OPERATION_CONNECT, path);
  return kRefused;
}

Answer FileCallHandler::DenyIf(std::string_view action, std::optional<v1::Denial> denial) {
  if (!denial) return kProceed;
  context_.Refuse(thread_, action, std::move(*denial));
  return kRefused;
}

}  // namespace safehouse
