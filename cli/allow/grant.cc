#include "cli/allow/grant.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/denials.h"
#include "lib/policy/file_grants.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/rules.h"
#include "lib/term/output.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

// A session could let itself be refused a harmless path, then point that path at a secret.
Result<> RefusePlantedLinks(const Grant& grant, const Evaluator& evaluator) {
  for (const ResolvedPath::Hop& link : grant.file.links) {
    struct stat status {};
    if (lstat(link.path.c_str(), &status) == 0 && status.st_uid != getuid()) continue;
    if (!evaluator.CanWrite(ParentOf(link.path)) && !evaluator.CanWrite(link.path)) continue;
    return RefuseLink(grant);
  }
  return {};
}

Result<GrantEffect> JudgeFileGrantIn(const Grant& grant, const v1::Policy& policy, uint32_t layer) {
  TRY(RefusePlantedLinks(grant, Evaluator(policy)));
  TRY(CheckFileGrant(policy, grant.AsRequest(layer, {}).grant_file()));
  // The session's own /tmp has none of the host's files.
  return GrantsOnHost(Evaluator(policy), grant.access, grant.file.path)
             ? GrantEffect::kAlreadyAllowed
             : GrantEffect::kOpens;
}

}  // namespace

Result<Grant> Grant::Parse(std::string_view verb, const std::string& target,
                           const std::string& home) {
  Grant grant;
  grant.verb = ToLower(verb);
  if (grant.verb == "feature") {
    grant.feature = ToLower(target);
    if (IsAsciiWord(target, "-")) return grant;
    return Fail(Cat("`", target, "` is no feature"), "`safehouse policy list` shows the names");
  }
  if (grant.verb != "read" && grant.verb != "write" && grant.verb != "connect") {
    return Fail(Cat("cannot allow `", verb, "`"), "choose read, write or connect, or feature");
  }
  if (target.empty()) return Fail("the target is empty", "name a path, or a host to connect to");
  if (grant.verb == "connect" && target.find('/') == std::string::npos) {
    grant.host = TRY(ParseHostRule(target));
    return grant;
  }
  if (grant.verb == "connect" && target.find("://") != std::string::npos) {
    return Fail(Cat("`", target, "` is a URL"), "name its HOST or HOST:PORT alone");
  }
  grant.access = grant.verb == "read"    ? v1::ACCESS_READ
                 : grant.verb == "write" ? v1::ACCESS_WRITE
                                         : v1::ACCESS_CONNECT;
  const std::string path = ExpandHome(target, home);
  const std::string base = path.starts_with('/') ? "/" : TRY(RealPath("."));
  grant.file = ResolvePath(path, ProbeHost, LastLink::kFollow, base);
  grant.names_directory = target.ends_with('/') && grant.file.type == 0;
  return grant;
}

std::string Grant::Target() const {
  return is_feature() ? feature : is_host() ? HostRuleTarget(host) : file.path;
}

std::string Grant::Describe(std::string_view home) const {
  return Cat(verb, " ", access == v1::ACCESS_NONE ? Target() : AbbreviateHome(file.path, home));
}

v1::ControlRequest Grant::AsRequest(uint32_t layer, std::string_view source) const {
  v1::ControlRequest request;
  if (is_host()) {
    v1::HostRule& rule = *request.mutable_grant_host() = host;
    rule.set_layer(layer);
    *rule.mutable_origin() = MakeOrigin(source);
    return request;
  }
  const uint32_t bits = is_socket()                 ? kGrantConnect
                        : access == v1::ACCESS_READ ? kGrantRead
                                                    : kGrantWrite;
  *request.mutable_grant_file() =
      MakeRule(v1::FileRule::ALLOW, bits, file.path, layer, MakeOrigin(source));
  return request;
}

Result<GrantEffect> JudgeGrant(const Grant& grant, const v1::Policy& policy, uint32_t layer) {
  if (grant.is_feature()) {
    return HasModule(policy, grant.feature) ? GrantEffect::kAlreadyAllowed : GrantEffect::kOpens;
  }
  if (!grant.is_host()) return JudgeFileGrantIn(grant, policy, layer);
  // A saved host is for the runs that choose an allowlist, whatever the default mode is.
  v1::NetworkPolicy network = policy.network();
  network.set_mode(v1::NETWORK_MODE_ALLOWLIST);
  TRY(CheckHostGrant(network, grant.AsRequest(layer, {}).grant_host(), policy.home()));
  return GrantEffect::kOpens;
}

Failure RefuseLink(const Grant& grant) {
  return Fail("that path leads through a link that a session could have made",
              Cat("if you mean where it leads, name that: ", ShellQuote(grant.file.path)));
}

void WarnIfSensitive(const Grant& grant, const v1::Policy& policy) {
  for (const v1::Offer& offer : policy.offers()) {
    if (offer.feature() == grant.feature) PrintWarning(Cat(grant.feature, ": ", offer.cost()));
  }
  if (grant.access == v1::ACCESS_NONE || !IsSensitive(Evaluator(policy), grant.file.path)) return;
  PrintWarning(Cat(AbbreviateHome(grant.file.path, policy.home()),
                   " holds secrets, or code that runs outside the sandbox"));
}

}  // namespace safehouse
