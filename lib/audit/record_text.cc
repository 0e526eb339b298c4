#include "lib/audit/record_text.h"

#include "lib/base/base64.h"
#include "lib/base/clock.h"
#include "lib/base/quoting.h"
#include "lib/policy/denials.h"
#include "lib/policy/details.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/requests.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

// What every kind of record can be told in, and so the columns that CSV shares among them.
struct RecordGist {
  std::string kind;
  std::string target{};
  std::string detail{};
};

RecordGist GistOfRule(const v1::RuleAdded& added) {
  const std::string kind = added.granted_by_user() ? "grant" : "rule";
  if (!added.has_host()) return {kind, RuleTarget(added.file()), DescribeRule(added.file(), "/")};
  return {kind, HostRuleTarget(added.host()),
          added.host().deny() ? "deny connect" : "allow connect"};
}

RecordGist GistOfRequest(const v1::AccessRequest& request) {
  const std::string asked = Cat(request.id(), ": ", request.process(), " asks to ", VerbOf(request),
                                request.reason().empty() ? "" : ", saying: ", request.reason());
  if (request.answer() == v1::CHOICE_UNSPECIFIED) return {"request", request.target(), asked};
  return {"answer", request.target(), Cat(request.id(), ": ", ChoiceName(request.answer()))};
}

RecordGist GistOfFiles(const v1::FilesChanged& files) {
  const Strings parts = Mapped(ListChanges(files), [](const auto& change) {
    return Cat(change.first, " ", ShellQuote(change.second));
  });
  return {"files", "", Join(parts, "; ")};
}

std::string DescribeEnd(const v1::SessionEnded& ended) {
  return ended.has_exit_status() ? Cat("exit status ", ended.exit_status())
                                 : ended.launch_failure();
}

RecordGist GistOf(const v1::RecordBody& body) {
  const v1::Event& event = body.event();
  switch (KindOf(body)) {
    case RecordKind::kNote:
      return {body.note().action(), body.note().subject(), body.note().detail()};
    case RecordKind::kStatus:
      return {"status", "", Cat("Safehouse ", body.status().version())};
    case RecordKind::kSessionStarted:
      return {"session.start", event.started().workdir(),
              ShellJoin({event.started().command().begin(), event.started().command().end()})};
    case RecordKind::kDenial:
      return {event.denial().reported_change() ? "change"
              : event.denial().trial()         ? "trial"
                                               : "denial",
              event.denial().target(), event.denial().rule()};
    case RecordKind::kProgram:
      return {"program", event.program().path()};
    case RecordKind::kRule:
      return GistOfRule(event.rule());
    case RecordKind::kRequest:
      return GistOfRequest(event.request());
    case RecordKind::kCommand: {
      const auto& words = event.command().arguments();
      return {"command", words.empty() ? "" : words[0], ShellJoin({words.begin(), words.end()})};
    }
    case RecordKind::kFiles:
      return GistOfFiles(event.files());
    case RecordKind::kBrokered:
      return {"http", event.brokered().host(), DescribeRequest(event.brokered())};
    case RecordKind::kPush:
      return {"push", event.push().repository(), DescribePush(event.push())};
    case RecordKind::kSignature:
      return {"signature", event.signature().repository(), DescribeSignature(event.signature())};
    case RecordKind::kTraffic:
      if (event.traffic().is_direct()) return {"address", event.traffic().host()};
      return {"traffic", event.traffic().host(),
              Cat(event.traffic().bytes_sent(), " bytes sent, ", event.traffic().bytes_received(),
                  " received")};
    case RecordKind::kDropped:
      return {"dropped", "", WhyDropped(event.dropped().system_code())};
    case RecordKind::kSessionEnded:
      return {body.warden_lost() ? "session.lost" : "session.end", "", DescribeEnd(event.ended())};
    case RecordKind::kRetention: {
      Strings parts{Cat("the log starts after record ", body.retention().base().sequence())};
      for (const auto& range : body.retention().erased()) {
        parts.push_back(
            Cat("erased from ", range.session(), " in ", range.first(), "-", range.last()));
      }
      return {"retention", "", Join(parts, "; ")};
    }
    default:
      return {"unknown"};
  }
}

uint64_t CountIn(const v1::Event& event) {
  return event.denial().count() + event.dropped().count() + event.traffic().connections();
}

void AddStatusFields(const v1::MachineStatus& status, JsonObject& json) {
  const auto teams = Mapped(status.teams(), [](const v1::MachineStatus::Team& team) {
    return JsonObject()
        .Text("name", team.name())
        .Number("version", team.version())
        .Number("age_seconds", team.age_seconds())
        .Text("error", team.error());
  });
  json.Text("version", status.version())
      .Text("platform", status.platform())
      .Objects("teams", teams)
      .Object("guarantees", GuaranteesToJson(status.guarantees()))
      .Number("sessions", status.sessions())
      .Number("running_sessions", status.running_sessions());
  if (status.has_mcp_servers()) {
    json.Number("mcp_servers", status.mcp_servers())
        .Number("unconfined_mcp_servers", status.unconfined_mcp_servers());
  } else {
    json.Null("mcp_servers").Null("unconfined_mcp_servers");
  }
}

// A spreadsheet would take a cell that starts with one of these for a formula.
std::string CsvCell(std::string_view text) {
  const std::string printable = Printable(text);
  const std::string_view start = Trim(printable).substr(0, 1);
  std::string cell = start.find_first_of("=+-@") == 0 ? "\"'" : "\"";
  for (const char byte : printable) cell.append(byte == '"' ? 2 : 1, byte);
  return cell + '"';
}

}  // namespace

std::string RecordKindName(const v1::RecordBody& body) { return GistOf(body).kind; }

JsonObject RecordToJson(const AuditRecord& record) {
  const v1::Event& event = record.body.event();
  JsonObject json;
  if (event.has_denial()) {
    json = DenialToJson(event.denial(), record.time_micros, record.session);
  } else {
    const RecordGist gist = GistOf(record.body);
    json.Text("time", FormatTimestamp(record.time_micros))
        .Text("session", record.session)
        .Text("target", gist.target)
        .Text("detail", gist.detail);
    if (CountIn(event) != 0) json.Number("count", CountIn(event));
  }
  if (event.has_request()) json.Object("request", RequestToJson(event.request()));
  if (event.has_started()) {
    json.Number("pid", event.started().pid())
        .Texts("command", event.started().command())
        .Text("policy_sha256", record.body.policy_sha256());
    AddWhatWasInForce(event.started(), json);
    json.Object("guarantees", GuaranteesToJson(event.started().guarantees()));
  }
  if (event.has_ended()) {
    AddExitStatus(event.ended().has_exit_status(), event.ended().exit_status(), json);
    json.Number("unrecorded_details", event.ended().unrecorded_details());
  }
  if (record.body.has_status()) AddStatusFields(record.body.status(), json);
  AddDetailFields(event, json);
  json.Text("kind", RecordKindName(record.body))
      .Number("sequence", record.sequence)
      .Text("hash", record.hash)
      .Text("proof", ToBase64(record.proof.SerializeAsString()));
  return json;
}

std::string RecordToCsvLine(const AuditRecord& record) {
  const v1::Event& event = record.body.event();
  const v1::Denial& denial = event.denial();
  const RecordGist gist = GistOf(record.body);
  const int32_t pid =
      event.has_started() ? event.started().pid() : std::max(denial.pid(), event.command().pid());
  const Strings cells{Cat(record.sequence),
                      FormatTimestamp(record.time_micros),
                      CsvCell(record.session),
                      CsvCell(gist.kind),
                      pid > 0 ? Cat(pid) : "",
                      CsvCell(denial.process()),
                      std::string(event.has_denial() ? OperationName(denial.operation()) : ""),
                      CsvCell(denial.action()),
                      CsvCell(gist.target),
                      CountIn(event) == 0 ? "" : Cat(CountIn(event)),
                      CsvCell(gist.detail),
                      record.hash};
  return Join(cells, ",") + "\r\n";
}

}  // namespace safehouse
