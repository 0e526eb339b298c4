#include "cli/team/helper/check.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

JsonObject NoticeAsJson(const v1::Notice& notice) {
  return JsonObject().Text("message", notice.text()).Text("fix", notice.fix());
}

Result<int> RunPolicyCheck(const Arguments& arguments) {
  int status = 0;
  for (const std::string& name :
       arguments.operands.empty() ? Strings{std::string(kProjectPolicyName)} : arguments.operands) {
    const v1::CheckResponse report = CheckPolicyFile(NormalizePath(name, TRY(RealPath("."))));
    if (!report.errors().empty()) status = 1;
    if (arguments.Has("json")) {
      PrintLine(JsonObject()
                    .Text("file", name)
                    .Bool("ok", report.errors().empty())
                    .Number("expectations", report.expectations())
                    .Objects("errors", Mapped(report.errors(), NoticeAsJson))
                    .Objects("warnings", Mapped(report.warnings(), NoticeAsJson))
                    .Render());
      continue;
    }
    PrintNotices(report.warnings());
    for (const v1::Notice& error : report.errors()) PrintError({error.text(), error.fix()});
    if (!report.errors().empty()) continue;
    const auto count = static_cast<size_t>(report.expectations());
    PrintLine(Cat(Printable(name), ": valid for Linux and macOS",
                  count == 0 ? "" : Cat("; ", Counted(count, "expectation"), " met")));
  }
  return status;
}

const CommandHandler kPolicyCheckCommand("policy check", RunPolicyCheck);

}  // namespace
}  // namespace safehouse
