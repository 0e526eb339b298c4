#include "cli/allow/grant.h"
#include "cli/common/query_options.h"
#include "cli/common/session_calls.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/warden_control.h"
#include "lib/policy/guarantees.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/layers.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

// Why the session cannot take this grant as it runs; empty if it can.
std::string ObstacleToLiveGrant(const Grant& grant, const v1::SessionPolicy& session) {
  if (!session.running()) return "it has ended";
  if (grant.is_feature()) return "a feature holds from the next launch on";
  if (grant.is_host()) {
    const v1::NetworkMode mode = session.policy().network().mode();
    return mode == v1::NETWORK_MODE_ALLOWLIST ? "" : Cat("its network is ", NetworkModeName(mode));
  }
  if (session.policy().platform() == v1::PLATFORM_DARWIN) {
    return "on macOS, a profile cannot change once it is applied";
  }
  return GuaranteeHolds(session.guarantees(), Guarantee::kLiveGrants)
             ? ""
             : "it runs without FUSE (see `safehouse doctor`)";
}

Result<GrantEffect> GrantLive(const Grant& grant, const v1::SessionPolicy& session,
                              const Locations& locations) {
  const GrantEffect effect = TRY(JudgeGrant(grant, session.policy(), layer::kLiveGrants));
  if (effect == GrantEffect::kAlreadyAllowed && session.running()) return effect;
  if (const std::string obstacle = ObstacleToLiveGrant(grant, session); !obstacle.empty()) {
    return Fail(Cat("session ", session.id(), " cannot take this grant: ", obstacle),
                Cat("keep it for the next run: safehouse allow ", grant.verb, " ",
                    ShellQuote(grant.Target()), " --session ", session.id(), " --save project"));
  }
  TRY(AskWarden(locations.state_directory, session.id(),
                grant.AsRequest(layer::kLiveGrants, "safehouse allow")));
  return effect;
}

// Nothing if the grant is for the session alone.
Result<std::optional<GrantHome>> WhereToSave(const Arguments& arguments,
                                             const v1::SessionPolicy& session,
                                             const std::string& home) {
  const auto named = arguments.Last("save");
  if (!named) return std::nullopt;
  if (named == "user" || named == "project") {
    const GrantScope scope = named == "user" ? GrantScope::kUser : GrantScope::kProject;
    if (session.id().empty() || arguments.Has("workdir"))
      return GrantHome{scope, arguments.Last("workdir")};
    return GrantHome::OfSession(scope, session.policy());
  }
  const std::string here = TRY(RealPath("."));
  const std::string file = NormalizePath(ExpandHome(*named, home), here);
  if (FileType(file) == S_IFREG && BaseName(file) != kProjectPolicyName)
    return GrantHome{.file = file};
  return Fail(Cat("--save: `", *named, "` is unknown"),
              "choose user or project, or name a file that you give to --policy");
}

struct AllowOutcome {
  std::string session;              // that has the access now
  std::optional<std::string> file;  // that was edited
  bool changed = false;
};

int ReportAllowed(const Arguments& arguments, const Grant& grant, const AllowOutcome& outcome,
                  const std::string& home) {
  JsonObject json;
  json.Text("operation", grant.verb)
      .Text("target", grant.Target())
      .Bool("changed", outcome.changed);
  outcome.session.empty() ? json.Null("session") : json.Text("session", outcome.session);
  outcome.file ? json.Text("saved_in", *outcome.file) : json.Null("saved_in");
  return Report(
      arguments, json,
      Printable(Cat(
          outcome.changed ? "allowed: " : "already allowed: ", grant.Describe(home),
          outcome.session.empty() ? "" : Cat(", in session ", outcome.session),
          outcome.file ? Cat(", for later runs, in ", AbbreviateHome(*outcome.file, home)) : "")));
}

Result<int> RunAllow(const Arguments& arguments) {
  const Locations locations = TRY(FindLocations());
  Grant grant = TRY(Grant::Parse(arguments.operands[0], arguments.operands[1], locations.home));
  if (arguments.Has("private") && !grant.is_host())
    return Fail("--private is for a host", "leave it out");
  grant.host.set_may_be_private(arguments.Has("private"));
  if (!arguments.Has("save") && !arguments.Has("session")) {
    return Fail("say how long the grant should last",
                "add --session last for a running session, or --save project or --save user");
  }
  const std::string reference = TRY(SessionOf(arguments));
  DaemonClient daemon = TRY(DaemonClient::Connect(locations));
  v1::SessionPolicy session;
  if (!reference.empty()) session = TRY(FetchSessionPolicy(daemon, reference));
  const std::optional<GrantHome> home = TRY(WhereToSave(arguments, session, locations.home));
  AllowOutcome outcome;
  if (home) {
    outcome.file = TRY(SaveGrantTo(*home, grant, daemon));
    outcome.changed = outcome.file.has_value();
  }
  if (!home || session.running()) {
    const Result<GrantEffect> live = GrantLive(grant, session, locations);
    if (!live && !home) return Failure(live.error());
    if (!live) PrintWarning(live.error().cause);
    if (live) outcome.session = session.id();
    if (live == GrantEffect::kOpens && !std::exchange(outcome.changed, true)) {
      WarnIfSensitive(grant, session.policy());
    }
  }
  return ReportAllowed(arguments, grant, outcome, locations.home);
}

const CommandHandler kAllowCommand("allow", RunAllow);

}  // namespace
}  // namespace safehouse
