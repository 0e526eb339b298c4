#include "daemon/seatbelt_log/report.h"
#include "lib/base/json.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

std::optional<SeatbeltReport> ParseLogged(std::string_view message) {
  return ParseLogLine(JsonObject()
                          .Number("processID", 0)
                          .Text("senderImagePath", "/Sandbox")
                          .Text("eventMessage", message)
                          .Render());
}

FUZZ_CHECK(LogReport) {
  const v1::Policy policy;
  for (const auto& report : {ParseLogLine(bytes), ParseLogged(bytes)}) {
    if (!report) continue;
    REQUIRE(report->count > 0 && report->pid >= 0);
    REQUIRE(!ExplainReport(*report, Evaluator(policy)).rule().empty());
  }
}

// A session chooses its files' names. No name changes who is blamed.
FUZZ_CHECK(LogTarget) {
  const auto report = ParseLogged(Cat("Sandbox: cat(7) deny(1) file-read-data /",
                                      bytes.substr(0, 100), "\nsafehouse:0123456789ab"));
  REQUIRE(report && report->pid == 7 && report->session == "0123456789ab");
  REQUIRE(report->operation == "file-read-data");
}

}  // namespace
}  // namespace safehouse
