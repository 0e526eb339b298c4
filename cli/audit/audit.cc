#include "cli/common/query_options.h"
#include "lib/base/json.h"
#include "lib/base/quoting.h"
#include "lib/ipc/daemon_client.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "safehouse/v1/audit.pb.h"

namespace safehouse {
namespace {

Result<v1::ChainPoint> ParseChainHead(const std::string& text) {
  const std::vector<std::string_view> parts = Split(Trim(text), ':');
  v1::ChainPoint head;
  head.set_sequence(ParseInteger(parts.front()).value_or(-1));
  head.set_hash(ToLower(parts.back()));
  if (parts.size() != 2 || head.sequence() < 0 || head.hash().size() != 64 ||
      head.hash().find_first_not_of("0123456789abcdef") != std::string::npos) {
    return Fail(Cat("--head: `", text, "` is no head"),
                "give NUMBER:HASH, as an earlier `safehouse audit verify` printed it");
  }
  return head;
}

Result<int> RunAuditVerify(const Arguments& arguments) {
  v1::VerifyRequest request;
  if (const auto kept = arguments.Last("head"))
    *request.mutable_expected() = TRY(ParseChainHead(*kept));
  DaemonClient daemon = TRY(DaemonClient::Connect());
  const auto report =
      TRY(daemon.Call<v1::VerifyResponse>("safehouse.v1.Audit/Verify", request, 600));
  const bool intact = report.problem().empty();
  const std::string head = Cat(report.head().sequence(), ":", report.head().hash());
  if (arguments.Has("json")) {
    JsonObject json;
    json.Bool("intact", intact);
    if (intact) {
      json.Text("head", head)
          .Number("records", report.records())
          .Number("removed_by_retention", report.removed_by_retention());
    } else {
      json.Number("first_bad_record", report.bad_sequence()).Text("problem", report.problem());
    }
    PrintLine(json.Texts("damaged_databases", report.damaged_databases()).Render());
  } else if (intact) {
    const int64_t removed = report.removed_by_retention();
    PrintLine(Cat(Styled(Style::kGreen, "intact"), ": ", report.records(), " records",
                  removed == 0 ? "" : Cat(", and ", removed, " removed by retention")));
    PrintLine(Cat("head: ", Printable(head)));
  } else {
    PrintLine(Cat(Styled(Style::kRed, "broken"), ": ", Printable(report.problem())));
  }
  for (const std::string& file : report.damaged_databases()) {
    PrintWarning(Cat("earlier records are in a damaged database, set aside as ", file));
  }
  return intact ? 0 : 1;
}

Result<int> RunAuditExport(const Arguments& arguments) {
  const std::string format = ToLower(arguments.Last("format").value_or("jsonl"));
  if (format != "jsonl" && (format != "csv" || arguments.Has("json"))) {
    return Fail(Cat("cannot export as `", format, "`", arguments.Has("json") ? " with --json" : ""),
                "write --format jsonl or --format csv");
  }
  v1::ExportRequest request;
  request.set_csv(format == "csv");
  request.set_session(TRY(SessionOf(arguments)));
  request.set_since_micros(TRY(SinceOf(arguments)));
  request.set_after_sequence(ParseInteger(arguments.Last("after").value_or("0")).value_or(-1));
  if (request.after_sequence() < 0) {
    return Fail("--after needs a record's number", "give the last `sequence` that you have");
  }
  DaemonClient daemon = TRY(DaemonClient::Connect());
  TRY(daemon.Stream<v1::ExportChunk>("safehouse.v1.Audit/Export", request,
                                     [](const v1::ExportChunk& chunk) -> Result<> {
                                       Print(chunk.text());
                                       return {};
                                     }));
  return 0;
}

const CommandRegistration kAuditVerifyCommand("audit verify", [] {
  return Command{
      .name = "audit verify",
      .summary = "Check the audit log's hash chain, and print its head",
      .details =
          "Exits with 1 and names the first record that is altered, missing or out of order.\n"
          "Only a head that you kept elsewhere shows that the whole log was not rewritten.",
      .options = {{"head", "NUMBER:HASH",
                   "A head printed earlier, which the log must still contain"},
                  kJsonOption},
      .examples = {{"safehouse audit verify", "check, and print the head to keep"},
                   {"safehouse audit verify --head 812:9f86...", "check against a kept head"}},
      .run = RunAuditVerify};
});

const CommandRegistration kAuditExportCommand("audit export", [] {
  return Command{
      .name = "audit export",
      .summary = "Print the audit log as JSON Lines or CSV",
      .options = {{"format", "jsonl|csv", "Default: jsonl"},
                  kSessionOption,
                  kSinceOption,
                  {"after", "NUMBER", "Only the records after that one"},
                  kJsonOption},
      .examples = {{"safehouse audit export --format csv > audit.csv", "for a spreadsheet"},
                   {"safehouse audit export --after 812", "what is new since the last export"}},
      .run = RunAuditExport};
});

}  // namespace
}  // namespace safehouse
