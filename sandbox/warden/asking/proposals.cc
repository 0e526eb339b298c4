#include "sandbox/warden/asking/proposals.h"

#include "lib/base/path_resolution.h"
#include "lib/base/paths.h"
#include "lib/policy/denials.h"
#include "lib/policy/file_grants.h"
#include "lib/policy/fixes.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/project_secrets.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

using v1::AccessRequest;

constexpr std::string_view kAnswerSource = "your answer";

AccessRequest::Kind KindFor(v1::Access access) {
  if (access == v1::ACCESS_CONNECT) return AccessRequest::SOCKET;
  return access == v1::ACCESS_WRITE ? AccessRequest::WRITE : AccessRequest::READ;
}

// Such a folder holds things that have nothing to do with each other, or settings and their keys.
bool IsCatchAll(const Evaluator& evaluator, std::string_view folder) {
  const v1::Policy& policy = evaluator.policy();
  const bool is_personal =
      ParentOf(folder) == policy.home() &&
      Contains(Split("Desktop Documents Downloads Pictures", ' '), BaseName(folder));
  return is_personal || ParentOf(folder) == "/" || HoldsToolFolders(folder, policy.home()) ||
         !IsOneTools(evaluator, std::string(folder)) || BaseName(folder).starts_with('.');
}

// The .git that `path` is or lies in, or nothing.
std::string GitFolderOf(const std::string& path) {
  const size_t at = (path + "/").find("/.git/");
  return at == std::string::npos ? "" : path.substr(0, at) + "/.git";
}

// A program that wants one file seldom stops there, and one that saves makes a second name.
PathGrant NarrowestUseful(const Evaluator& evaluator, v1::Access access, const std::string& path,
                          bool is_folder) {
  // One commit writes in ten places there.
  if (access == v1::ACCESS_WRITE && FileType(GitFolderOf(path)) == S_IFDIR)
    return {access, GitFolderOf(path), true};
  PathGrant grant = GrantThatSuffices(evaluator, access, path);
  if (grant.path == path) grant.is_folder = is_folder;
  const std::string folder(ParentOf(path));
  if (grant.is_folder || access == v1::ACCESS_CONNECT || IsCatchAll(evaluator, folder))
    return grant;
  return {access, folder, true};
}

Result<AccessRequest> FileRequest(const Backend& backend, const Session& session,
                                  const PathGrant& grant, const Actor& actor) {
  AccessRequest request = MakeRequest(KindFor(grant.access), grant.path, actor);
  request.set_is_folder(grant.is_folder);
  const v1::FileRule rule = FileRuleFor(request);
  TRY(CheckFileGrant(session.policy(), rule));
  if (grant.access == v1::ACCESS_CONNECT) {
    request.set_cost("The program behind this socket runs outside the sandbox");
  } else if (grant.access == v1::ACCESS_WRITE &&
             (!GitFolderOf(grant.path).empty() || FileType(JoinPath(grant.path, ".git")) != 0)) {
    request.set_cost("The session can change that repository's hooks, which your own git runs");
  } else if (const ResolvedPath folder = ResolvePath(grant.path);
             folder.type == S_IFDIR && !MayHoldProject(session.policy(), folder)) {
    request.set_cost("All of a tool's folder opens, with any login that the tool keeps there");
  }
  if (backend.CheckGrant(rule)) return request;
  request.set_next_launch(true);
  request.clear_choices();
  for (const v1::Choice choice : {v1::CHOICE_PROJECT, v1::CHOICE_USER, v1::CHOICE_NO}) {
    request.add_choices(choice);
  }
  return request;
}

Result<std::optional<AccessRequest>> HostAsAsked(const v1::Policy& policy,
                                                 const std::string& target, const Actor& actor) {
  const Endpoint endpoint = TRY(ParseEndpoint(target));
  const HostVerdict verdict = DecideHost(policy.network(), endpoint);
  if (verdict.allowed) return std::nullopt;
  AccessRequest request = MakeRequest(AccessRequest::HOST, endpoint.ToString(), actor);
  const v1::HostRule rule = TRY(HostRuleFor(request));
  TRY(CheckHostGrant(policy.network(), rule, policy.home()));
  request.set_sensitive(
      ExplainHostDenial(policy.network(), endpoint, verdict, "/", "").sensitive());
  if (request.sensitive()) {
    request.set_cost("This address hands out the machine's cloud credentials");
  } else if (verdict.rule != nullptr) {
    request.set_cost(
        Cat("It overrides ", DescribeHostVerdict(policy.network(), verdict, policy.home())));
  }
  return request;
}

Result<std::optional<AccessRequest>> FileAsAsked(const Backend& backend, const Session& session,
                                                 v1::Access access, const std::string& target) {
  // The person sees, and grants, where the path leads.
  const ResolvedPath file = ResolvePath(target);
  if (access == v1::ACCESS_CONNECT && file.type != S_IFSOCK) {
    return Fail(Cat(target, " is no socket"), "name a socket, or HOST:PORT");
  }
  const Verdict verdict = session.Decide(access, file.path);
  const bool is_private = verdict.allowed && IsPrivateTreeRule(session.policy(), *verdict.rule);
  if (verdict.allowed && (!is_private || file.type == 0 || file.path == verdict.rule->path())) {
    return std::nullopt;
  }
  AccessRequest request = TRY(
      FileRequest(backend, session, {access, file.path, file.type == S_IFDIR}, CommandOf(session)));
  request.set_sensitive(session.WithEvaluator([&](const Evaluator& evaluator) {
    return IsSensitive(evaluator, file.path) || IsSensitive(evaluator, NormalizePath(target));
  }));
  if (request.sensitive()) {
    request.set_cost("It holds secrets, or code that runs outside the sandbox");
  } else if (!verdict.allowed && verdict.rule != nullptr) {
    request.set_cost(Cat("It overrides ", DescribeRule(*verdict.rule, session.policy().home())));
  }
  return request;
}

}  // namespace

AccessRequest MakeRequest(AccessRequest::Kind kind, const std::string& target, const Actor& actor) {
  AccessRequest request;
  request.set_kind(kind);
  request.set_target(target);
  request.set_attempted(target);
  request.set_pid(actor.pid);
  request.set_process(actor.name.empty() ? "a program" : actor.name);
  for (int choice = v1::CHOICE_ONCE; choice <= v1::CHOICE_NO; ++choice) {
    request.add_choices(static_cast<v1::Choice>(choice));
  }
  return request;
}

Actor CommandOf(const Session& session) {
  return {0, std::string(BaseName(session.setup().session().command(0)))};
}

v1::FileRule FileRuleFor(const AccessRequest& request) {
  const uint32_t access = request.kind() == AccessRequest::SOCKET  ? kGrantConnect
                          : request.kind() == AccessRequest::WRITE ? kGrantWrite
                                                                   : kGrantRead;
  return MakeRule(v1::FileRule::ALLOW, access, request.target(), layer::kLiveGrants,
                  MakeOrigin(kAnswerSource));
}

Result<v1::HostRule> HostRuleFor(const AccessRequest& request) {
  v1::HostRule rule = TRY(ParseHostRule(request.target()));
  rule.set_layer(layer::kLiveGrants);
  *rule.mutable_origin() = MakeOrigin(kAnswerSource);
  return rule;
}

std::optional<AccessRequest> ProposeForFile(const Backend& backend, const Session& session,
                                            const v1::Denial& denial) {
  const std::string& path = denial.target();
  const v1::Access access = AccessFor(denial.operation());
  // A feature gives up more than a glance can weigh, and the agent's own tools list these folders.
  if (denial.quiet() || denial.sensitive() || denial.reported_change() || !path.starts_with('/') ||
      !denial.feature().empty() || IsWithin(session.policy().workdir(), path) ||
      HoldsToolFolders(path, session.policy().home()) ||
      session.Decide(access, path).rule != nullptr) {
    return std::nullopt;
  }
  const bool is_folder = denial.action() == "mkdir" || FileType(path) == S_IFDIR;
  const PathGrant grant = session.WithEvaluator([&](const Evaluator& evaluator) {
    return NarrowestUseful(evaluator, access, path, is_folder);
  });
  Result<AccessRequest> request =
      FileRequest(backend, session, grant, {denial.pid(), denial.process()});
  if (!request) return std::nullopt;
  request->set_attempted(path);
  return *request;
}

std::optional<AccessRequest> ProposeForHost(const v1::Policy& policy, const v1::Denial& denial) {
  // The gateway's word is not taken for anything but the name.
  const auto request = HostAsAsked(policy, denial.target(), {denial.pid(), denial.process()});
  if (!request || !*request || !(*request)->cost().empty()) return std::nullopt;
  return *request;
}

Result<std::optional<AccessRequest>> ProposeAsAsked(Backend& backend, const Session& session,
                                                    const v1::InsideRequest::Ask& ask) {
  const std::string& target = ask.target();
  const bool is_path = target.starts_with('/');
  std::optional<AccessRequest> request =
      TRY(is_path ? FileAsAsked(backend, session, AccessFor(ask.operation()), target)
                  : HostAsAsked(CurrentPolicy(session, backend), target, CommandOf(session)));
  if (request) request->set_reason(ask.reason());
  return request;
}

}  // namespace safehouse
