#include "cli/common/session_calls.h"
#include "cli/inside/warden_socket.h"
#include "cli/why/team_remarks.h"
#include "lib/base/quoting.h"
#include "lib/ipc/daemon_client.h"
#include "lib/policy/denials.h"
#include "lib/policy/features.h"
#include "lib/policy/fixes.h"
#include "lib/policy/guarantees.h"
#include "lib/policy/host_rules.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "safehouse/v1/sessions.pb.h"
#include "sandbox/darwin/seatbelt/compiler.h"
#include "sandbox/guard/git_guard.h"
#include "sandbox/resolve/command_lookup.h"
#include "sandbox/resolve/prepare.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

struct Question {
  v1::Operation operation = v1::OPERATION_READ;
  std::string target;  // a path with links resolved, or a host
  bool is_host = false;
  std::string session;  // for the fix; empty unless the session can take a grant
};

struct Reply {
  bool allowed = false;
  std::string rule;
  std::string reason;
  std::string note;
  v1::Denial advice;  // for its fix, feature and cost
  TeamRemarks team{};
};

Result<Question> ReadQuestion(const Arguments& arguments, const std::string& home) {
  Question question;
  const std::string verb = ToLower(arguments.operands[0]);
  const auto operations = {v1::OPERATION_READ, v1::OPERATION_WRITE, v1::OPERATION_EXEC,
                           v1::OPERATION_CONNECT};
  const auto* named = std::ranges::find_if(
      operations, [&](v1::Operation known) { return OperationName(known) == verb; });
  if (named == operations.end()) {
    return Fail(Cat("unknown operation `", verb, "`"), "choose read, write, exec or connect");
  }
  question.operation = *named;
  std::string target = ExpandHome(arguments.operands[1], home);
  if (target.empty()) return Fail("the target is empty", "name a path, a command or a host");
  const bool is_bare = target.find('/') == std::string::npos;
  question.is_host = *named == v1::OPERATION_CONNECT && is_bare && FileType(target) != S_IFSOCK;
  if (*named == v1::OPERATION_EXEC && is_bare)
    target = TRY(LookUpCommand(target, GetVariable("PATH")));
  const std::string here = TRY(RealPath("."));
  // These are links into /proc on the host, and devices of the session's own inside.
  const bool is_device = IsWithin(target, "/dev") && !IsWithin(target, "/dev/shm");
  question.target = question.is_host ? target
                    : is_device      ? NormalizePath(target)
                                     : ResolvePath(target, ProbeHost, LastLink::kFollow, here).path;
  return question;
}

Result<Reply> AskAboutHost(const v1::Policy& policy, const Question& question) {
  const Endpoint endpoint = TRY(ParseEndpoint(question.target));
  const auto pinned = PinnedAddress(policy.network(), endpoint.host);
  const HostVerdict verdict = pinned ? DecideAddress(policy.network(), endpoint, *pinned)
                                     : DecideHost(policy.network(), endpoint);
  Reply reply{verdict.allowed, DescribeHostVerdict(policy.network(), verdict, policy.home())};
  if (verdict.rule != nullptr) reply.reason = verdict.rule->origin().reason();
  if (!verdict.allowed) {
    reply.advice =
        ExplainHostDenial(policy.network(), endpoint, verdict, policy.home(), question.session);
  }
  return reply;
}

std::string NoteOnWriting(const Evaluator& evaluator, const std::string& path) {
  if (ClassifyGitFile(evaluator.policy(), path) != GitFile::kOther) {
    return "only through git, and only with settings that run no program";
  }
  const v1::FileRule* watch = evaluator.FindMark(v1::FileRule::WATCH, path);
  if (watch == nullptr || watch->origin().source() == kGitSource) return {};
  return Cat("each change is reported: ", DescribeRule(*watch, evaluator.policy().home()));
}

std::string NoteOnRefusal(const Evaluator& evaluator, const Question& question,
                          const v1::FileRule& deny) {
  const v1::FileRule* viewed = evaluator.FindViewRule(question.target);
  if (question.operation == v1::OPERATION_READ && viewed != nullptr) {
    return Cat("the session sees a redacted view, without the secrets",
               viewed->view() == v1::FORMAT_DOTENV
                   ? "; to show one name's value, list it in `[redact] reveal`"
                   : "");
  }
  const std::string& feature = deny.origin().lifted_by();
  return feature.empty() || deny.locked() ? "" : Cat("the feature ", feature, " lifts this rule");
}

Reply Refusal(const v1::Denial& denial, std::string note = {}) {
  return {false, denial.rule(), {}, std::move(note), denial};
}

// The defaults let a session read /dev, but its own holds only the devices that a rule names.
bool IsHiddenDevice(const Evaluator& evaluator, const std::string& path) {
  const Verdict reading = evaluator.Decide(v1::ACCESS_READ, path);
  return evaluator.policy().platform() == v1::PLATFORM_LINUX && reading.allowed &&
         reading.rule->path() == "/dev" && FileType(path) == S_IFCHR && !evaluator.CanWrite(path);
}

Reply AskAboutFile(const v1::Policy& policy, const Question& question) {
  Evaluator evaluator(policy);
  if (policy.platform() == v1::PLATFORM_DARWIN) {
    for (v1::FileRule& rule : ImpliedSeatbeltRules(policy, {})) evaluator.Add(std::move(rule));
  }
  const std::string& path = question.target;
  const v1::Operation operation = question.operation;
  if (IsHiddenDevice(evaluator, path)) {
    return Refusal(
        ExplainHiddenPath(evaluator, v1::OPERATION_WRITE, path, "/dev", question.session));
  }
  const Verdict verdict = evaluator.Decide(AccessFor(operation), path);
  if (operation == v1::OPERATION_CONNECT && verdict.rule == nullptr &&
      HasFeature(policy, Feature::kHostSockets) && GrantsOnHost(evaluator, v1::ACCESS_READ, path)) {
    return {true, "the feature host-sockets"};
  }
  Reply reply{
      verdict.allowed && (operation != v1::OPERATION_EXEC || evaluator.IsListedCommand(path)),
      DescribeVerdict(verdict, policy.home())};
  if (verdict.rule != nullptr) reply.reason = verdict.rule->origin().reason();
  if (reply.allowed && verdict.rule != nullptr && IsPrivateTreeRule(policy, *verdict.rule)) {
    if (operation == v1::OPERATION_WRITE || FileType(path) == 0 || path == verdict.rule->path()) {
      reply.note = "this is the session's own, and is gone when it ends";
      return reply;
    }
    return Refusal(
        ExplainHiddenPath(evaluator, operation, path, verdict.rule->path(), question.session),
        Cat("to show it alone, run with --add-dirs-ro ", ShellQuote(path)));
  }
  if (reply.allowed) {
    if (operation == v1::OPERATION_WRITE) reply.note = NoteOnWriting(evaluator, path);
    return reply;
  }
  reply.advice = ExplainFileDenial(evaluator, operation, path, question.session);
  reply.rule = reply.advice.rule();
  if (verdict.allowed) reply.reason.clear();
  if (!verdict.allowed && verdict.rule != nullptr) {
    reply.note = NoteOnRefusal(evaluator, question, *verdict.rule);
  }
  return reply;
}

Result<v1::SessionPolicy> OwnSessionPolicy(const Arguments& arguments) {
  TRY(CheckIsOwnSession(arguments));
  v1::InsideRequest request;
  request.mutable_policy();
  v1::InsideResponse response = TRY(CallOwnWarden(request));
  v1::SessionPolicy own;
  own.set_id(GetVariable("SAFEHOUSE_SESSION"));
  own.set_running(true);
  own.mutable_policy()->Swap(response.mutable_policy());
  own.mutable_guarantees()->Swap(response.mutable_guarantees());
  return own;
}

Result<v1::SessionPolicy> NamedSessionPolicy(const Arguments& arguments) {
  DaemonClient daemon = TRY(DaemonClient::Connect());
  return FetchSessionPolicy(daemon, Printable(*arguments.Last("session")));
}

Result<v1::Policy> PolicyOfSession(const Arguments& arguments, Question& question) {
  for (const Arguments::Given& given : arguments.options) {
    if (given.name == "session" || given.name == "json") continue;
    return Fail(Cat("--", given.name, " cannot change the policy that a session ran under"),
                IsInside() ? "drop it, or ask outside the sandbox" : "drop it, or drop --session");
  }
  v1::SessionPolicy found =
      TRY(IsInside() ? OwnSessionPolicy(arguments) : NamedSessionPolicy(arguments));
  const bool takes_files = GuaranteeHolds(found.guarantees(), Guarantee::kLiveGrants);
  if (found.running() && (takes_files || question.is_host)) question.session = found.id();
  return std::move(*found.mutable_policy());
}

Result<v1::Policy> PolicyOfOptions(const Arguments& arguments, const Question& question) {
  const Strings command(arguments.operands.begin() + 2, arguments.operands.end());
  LaunchOptions options = TRY(ReadLaunchOptions(arguments, command, HomeAsWorkdir::kMeansNone));
  if (!question.is_host) options.path_in_question = question.target;
  const ResolvedPolicy resolution = TRY(PreparePolicy(std::move(options)));
  PrintWarnings(resolution);
  return resolution.policy();
}

int ReportReply(const Arguments& arguments, const Question& question, const Reply& reply,
                const std::string& home) {
  const std::string_view operation = OperationName(question.operation);
  JsonObject json;
  json.Bool("allowed", reply.allowed).Text("operation", operation).Text("target", question.target);
  json.Text("rule", reply.rule).Text("reason", reply.reason).Text("note", reply.note);
  json.Text("exception", reply.team.exception).Text("trial", reply.team.trial);
  std::vector<Strings> rows;
  for (const auto& [label, text] :
       {std::pair("rule", reply.rule), std::pair("why", reply.reason),
        std::pair("note", reply.note), std::pair("exception", reply.team.exception),
        std::pair("trial", reply.team.trial), std::pair("fix", reply.advice.fix()),
        std::pair("cost", reply.advice.cost())}) {
    if (!text.empty()) rows.push_back({Styled(Style::kDim, Cat("  ", label)), Printable(text)});
  }
  if (IsInside() && reply.advice.fix().starts_with("safehouse "))
    rows.push_back({"", "That works only outside. From here, use `safehouse ask`."});
  AddFixToJson(reply.advice, json);
  Report(arguments, json,
         Cat(reply.allowed ? Styled(Style::kGreen, "allowed") : Styled(Style::kRed, "denied"), ": ",
             operation, " ", Printable(AbbreviateHome(question.target, home)), "\n",
             FormatColumns(rows)));
  return reply.allowed ? 0 : 1;
}

Result<int> Why(const Arguments& arguments) {
  const std::string home = TRY(FindLocations()).home;
  Question question = TRY(ReadQuestion(arguments, home));
  const v1::Policy policy =
      TRY(arguments.Has("session") || IsInside() ? PolicyOfSession(arguments, question)
                                                 : PolicyOfOptions(arguments, question));
  Reply reply =
      question.is_host ? TRY(AskAboutHost(policy, question)) : AskAboutFile(policy, question);
  reply.team = question.is_host
                   ? RemarksOnHost(policy, question.target, reply.allowed)
                   : RemarksOnFile(policy, question.operation, question.target, reply.allowed);
  return ReportReply(arguments, question, reply, home);
}

const CommandHandler kWhy("why", Why);

}  // namespace
}  // namespace safehouse
