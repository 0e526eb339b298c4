#include "sandbox/guard/push_rules.h"

#include "lib/policy/branch_rules.h"
#include "lib/policy/rules.h"
#include "sandbox/guard/git_protocol.h"

namespace safehouse {
namespace {

// The person must be able to read all that a yes allows.
constexpr size_t kLongestDeed = 600;

PushObjection ObjectionTo(const v1::RefUpdate& update, const RemoteRefs& remote,
                          const v1::BrokerJob& job) {
  const std::string& ref = update.ref();
  if (ref.starts_with("refs/tags/")) return {Cat(ref.substr(ref.find('/', 5) + 1), " is a tag")};
  // Through either of these, a server may move a locked branch.
  const bool has_lock = LocksBranches(job.policy());
  if (!ref.starts_with(kBranchPrefix))
    return {Cat(ref, " is no branch"), has_lock && !ref.starts_with("refs/notes/")};
  if (remote.aliases.contains(ToLower(ref)))
    return {Cat(ref, " is another name for a branch"), has_lock};
  const std::string branch = ref.substr(kBranchPrefix.size());
  if (PushObjection objection = ObjectionToBranch(branch, job.policy()); !objection.rule.empty())
    return objection;
  const auto is_alike = [&](const std::string& other) { return ToLower(other) == ToLower(ref); };
  // Where the server names no default, this push may be choosing it.
  const bool may_be_default = !remote.symbolic.contains("HEAD") &&
                              (remote.existing.empty() || branch == "main" || branch == "master");
  if (may_be_default) return {Cat(branch, " may become the remote's default branch")};
  if (std::ranges::any_of(remote.symbolic, is_alike))
    return {Cat(branch, " is the remote's default branch")};
  // Git would take such a branch for the ref that it is named after.
  if (ToLower(branch) == "head" || branch.starts_with("refs/") || branch.starts_with("tags/") ||
      branch.starts_with("heads/") || remote.existing.contains("refs/tags/" + branch)) {
    return {Cat(branch, " could be taken for another ref")};
  }
  if (Contains(job.created_refs(), ref) ||
      (IsNullId(update.old_id()) && !IsNullId(update.new_id()) &&
       std::ranges::none_of(remote.existing, is_alike))) {
    return {};
  }
  if (update.is_fast_forward() && !IsNullId(update.new_id()) && !IsNullId(update.old_id()))
    return {};
  return {Cat("this would ", IsNullId(update.new_id()) ? "delete " : "force-push ", branch,
              ", which the session did not create")};
}

std::string DescribeUpdate(const v1::RefUpdate& update) {
  if (IsNullId(update.new_id())) return Cat("delete ", update.ref());
  return Cat(IsNullId(update.old_id())  ? "create "
             : update.is_fast_forward() ? "advance "
                                        : "FORCE ",
             update.ref(), " at ", update.new_id());
}

}  // namespace

bool LocksBranches(const v1::GitPolicy& policy) {
  return std::ranges::any_of(policy.push(), &v1::GitPolicy::Branches::locked) ||
         std::ranges::any_of(policy.protect(), &v1::GitPolicy::Branches::locked);
}

std::optional<v1::BrokerReport::Refusal> JudgePush(const v1::PushCommands& commands,
                                                   const RemoteRefs& remote,
                                                   const v1::BrokerJob& job,
                                                   std::string_view repository) {
  Strings deeds;
  PushObjection gravest;
  for (const v1::RefUpdate& update : commands.updates()) {
    PushObjection objection = ObjectionTo(update, remote, job);
    // With one of these, a server may merge the branch or skip its checks.
    if (const bool has_lock = LocksBranches(job.policy());
        !commands.options().empty() && (objection.rule.empty() || has_lock))
      objection = {"it has push options", has_lock};
    if (objection.rule.empty()) continue;
    deeds.push_back(DescribeUpdate(update));
    if (gravest.rule.empty() || objection.is_locked) gravest = std::move(objection);
  }
  if (deeds.empty()) return std::nullopt;
  for (const std::string& option : commands.options()) deeds.push_back(Cat("option ", option));
  const std::string deed = Cat("push to ", repository, ": ", Join(deeds, ", "));
  const bool is_too_long = deed.size() > kLongestDeed;
  v1::BrokerReport::Refusal refusal;
  refusal.set_deed(deed.substr(0, kLongestDeed));
  refusal.set_rule(gravest.rule + (is_too_long ? ", and that is too much for one question" : ""));
  refusal.set_may_ask(!gravest.is_locked && !is_too_long);
  return refusal;
}

}  // namespace safehouse
