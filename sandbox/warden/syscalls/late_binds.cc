#include "sandbox/warden/syscalls/late_binds.h"

#include "lib/base/files.h"
#include "lib/policy/rules.h"
#include "sandbox/linux/mount_calls.h"
#include "sandbox/linux/processes.h"
#include "sandbox/warden/asking/proposals.h"

namespace safehouse {
namespace {

// The name that a write rule gives, less a trailing wildcard: "~/.claude.json*" names that file.
bool NamesExactly(const v1::FileRule& rule, std::string_view path) {
  std::string target = RuleTarget(rule);
  if (!rule.pattern().empty() && target.ends_with('*')) target.pop_back();
  return Allows(rule, v1::ACCESS_WRITE) && target == path;
}

bool HoldsProtectedFile(const Session& session, const std::string& folder) {
  const auto& rules = session.policy().files();
  return std::any_of(rules.begin(), rules.end(),
                     [&](const v1::FileRule& rule) {
                       return rule.effect() == v1::FileRule::DENY && MayStartBelow(rule, folder);
                     }) &&
         !ListDirectory(session.HostPathOf(folder))
              .value_or(std::vector<DirectoryEntry>(1))
              .empty();
}

Result<> CreateOnHost(const std::string& path, mode_t type) {
  const UniqueFd root = TRY(OpenFile("/", O_PATH | O_DIRECTORY));
  if (type == S_IFDIR) return MakeMountPoint(root.get(), path, S_IFDIR, 0700);
  if (!OpenBeneath(root.get(), path, O_WRONLY | O_CREAT | O_EXCL, 0600)) {
    return FailWithErrno("cannot create", path);
  }
  return {};
}

}  // namespace

bool CreateAndBind(SessionContext& context, const std::string& path, mode_t type) {
  const bool granted = context.session.CanWrite(path);
  const bool named = context.session.WithEvaluator([&](const Evaluator& evaluator) {
    return std::any_of(evaluator.rules().begin(), evaluator.rules().end(),
                       [&](const v1::FileRule* rule) { return NamesExactly(*rule, path); });
  });
  const bool is_passage = type == S_IFDIR && !granted;
  if (!is_passage && (!named || (type != S_IFDIR && type != S_IFREG))) return false;
  const std::string host = context.session.HostPathOf(path);
  if (FileType(host) != type && !CreateOnHost(host, type)) return false;
  if (!granted)
    return context.session.tier() == v1::TIER_FULL ||
           context.mounts.AddToSkeleton(path).has_value();
  // The host may have filled it since the launch.
  if (type == S_IFDIR && HoldsProtectedFile(context.session, path)) return false;
  return context.mounts.Expose(path, type, true).has_value();
}

void RebindIfReplaced(SessionContext& context, const std::string& path) {
  LiveMounts& mounts = context.mounts;
  if (context.session.tier() != v1::TIER_BINDS_ONLY ||
      mounts.KindAt(ParentOf(path)) != v1::Mount::ROOT) {
    return;
  }
  const v1::Mount holder = mounts.Holding(path);
  struct stat status {};
  if (lstat(context.session.HostPathOf(path).c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      (IsBind(holder) && holder.inode() == status.st_ino)) {
    return;
  }
  context.secrets.ConsiderOnce(path, S_IFREG);
  if (!context.session.CanRead(path)) return;
  (void)mounts.Expose(path, S_IFREG, context.session.CanWrite(path));
}

void NoteUseOfSocket(SessionContext& context, pid_t thread, const v1::Mount& socket) {
  const std::string& path = socket.path();
  struct stat status {};
  if (context.session.tier() != v1::TIER_FULL ||
      !context.session.Decide(v1::ACCESS_CONNECT, path).allowed ||
      lstat(context.session.HostPathOf(path).c_str(), &status) != 0) {
    return;
  }
  context.session.questions().NoteUse(
      MakeRequest(v1::AccessRequest::SOCKET, path, ActorOf(thread)));
  if (status.st_ino != socket.inode()) (void)context.mounts.ExposeSocket(path);
}

}  // namespace safehouse
