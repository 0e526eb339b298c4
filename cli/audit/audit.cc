#include <fcntl.h>
#include <unistd.h>

#include <span>

#include "cli/common/delivery.h"
#include "cli/common/query_options.h"
#include "lib/audit/exported_log.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/quantities.h"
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

Result<> FeedLines(const std::string& path, ExportedLogCheck& check) {
  const UniqueFd file = path == "-" ? UniqueFd(dup(STDIN_FILENO)) : TRY(OpenFile(path, O_RDONLY));
  std::string pending;
  std::vector<char> buffer(kMebibyte);
  while (!check.is_broken()) {
    const ssize_t size =
        RetryOnInterrupt([&] { return read(file.get(), buffer.data(), buffer.size()); });
    if (size < 0) return FailWithErrno("cannot read it");
    if (size == 0) return check.Add(pending);
    pending.append(buffer.data(), static_cast<size_t>(size));
    const std::vector<std::string_view> lines = Split(pending, '\n');
    for (const std::string_view line : std::span(lines).first(lines.size() - 1))
      TRY(check.Add(line));
    pending.erase(0, pending.size() - lines.back().size());
    if (pending.size() > ExportedLogCheck::kMaxLineBytes)
      return Fail("a line is longer than 16 MiB",
                  "give the JSON Lines that `safehouse audit export` prints");
  }
  return {};
}

Result<int> RunAuditVerify(const Arguments& arguments) {
  v1::VerifyRequest request;
  if (const auto kept = arguments.Last("head"))
    *request.mutable_expected() = TRY(ParseChainHead(*kept));
  v1::VerifyResponse report;
  ExportedLogCheck exported(request.expected());
  const std::optional<std::string> path = arguments.Last("file");
  if (path) {
    TRY(Explained(FeedLines(*path, exported), *path));
    report = exported.Finish();
  } else {
    DaemonClient daemon = TRY(DaemonClient::Connect());
    report = TRY(daemon.Call<v1::VerifyResponse>("safehouse.v1.Audit/Verify", request, 600));
  }
  const bool intact = report.problem().empty();
  const std::string head = Cat(report.head().sequence(), ":", report.head().hash());
  const int64_t removed = report.removed_by_retention();
  JsonObject json = JsonObject().Bool("intact", intact);
  std::string text = Cat(Styled(Style::kRed, "broken"), ": ", Printable(report.problem()));
  if (intact) {
    json.Text("head", head)
        .Number("records", report.records())
        .Number("removed_by_retention", removed);
    text = Cat(
        Styled(Style::kGreen, "intact"), ": ", report.records(), " records",
        removed == 0 ? "" : Cat(", and ", removed, " removed by retention"),
        exported.first() > 1 ? Cat(", from record ", exported.first(), " on") : "",
        exported.withheld() == 0 ? ""
                                 : Cat("; the content of ", exported.withheld(), " was withheld"),
        "\nhead: ", Printable(head),
        exported.first_linked() == exported.first()
            ? ""
            : Cat(", which vouches only for the records from ", exported.first_linked(), " on"));
    if (path)
      json.Number("first_record", exported.first())
          .Number("first_linked_record", exported.first_linked())
          .Number("withheld", exported.withheld());
  } else {
    json.Number("first_bad_record", report.bad_sequence()).Text("problem", report.problem());
  }
  Report(arguments, json.Texts("damaged_databases", report.damaged_databases()), text);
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
  request.set_until_micros(TRY(UntilOf(arguments)));
  request.set_directory(TRY(DirectoryOf(arguments)));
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

Result<int> RunAuditFlush(const Arguments& arguments) {
  constexpr uint64_t kMostSeconds = 86'400;
  const uint64_t seconds =
      TRY(Explained(ParseDuration(arguments.Last("timeout").value_or("30s")), "--timeout"));
  DaemonClient daemon = TRY(DaemonClient::Connect());
  const v1::FlushResponse flushed =
      TRY(FlushRecords(daemon, static_cast<uint32_t>(std::min(seconds, kMostSeconds))));
  std::string text = flushed.exports().empty() ? "nothing to deliver: the log is not exported" : "";
  int64_t undelivered = 0;
  for (const v1::ExportStatus& status : flushed.exports()) {
    undelivered += UndeliveredIn(status);
    if (UndeliveredIn(status) != 0) PrintError(DescribeUndelivered(status));
    if (UndeliveredIn(status) == 0)
      text += Cat("delivered: nothing waits for ", Printable(status.endpoint()), "\n");
  }
  JsonObject json;
  json.Bool("delivered", undelivered == 0).Number("undelivered", undelivered);
  Report(arguments, json.Objects("exports", Mapped(flushed.exports(), ExportAsJson)), text);
  return undelivered == 0 ? 0 : 1;
}

const CommandHandler kAuditFlushCommand("audit flush", RunAuditFlush);
const CommandHandler kAuditVerifyCommand("audit verify", RunAuditVerify);
const CommandHandler kAuditExportCommand("audit export", RunAuditExport);

}  // namespace
}  // namespace safehouse
