#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/locations.h"
#include "lib/ipc/policy_helper.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "safehouse/v1/policies.pb.h"

namespace safehouse {
namespace {

template <typename Notices>
std::vector<JsonObject> NoticesAsJson(const Notices& notices) {
  std::vector<JsonObject> objects;
  for (const v1::Notice& notice : notices) {
    objects.push_back(JsonObject().Text("message", notice.text()).Text("fix", notice.fix()));
  }
  return objects;
}

Result<v1::CheckResponse> CheckByHelper(const std::string& name) {
  v1::SourceFile file;
  file.set_path(NormalizePath(name, TRY(RealPath("."))));
  if (FileType(file.path() + "/") != S_IFDIR) {
    Result<std::string> content = ReadFile(file.path());
    if (!content) {
      v1::CheckResponse unreadable;
      unreadable.add_errors()->set_text(content.error().cause);
      return unreadable;
    }
    file.set_content(std::move(*content));
  }
  return CallPolicyHelper<v1::CheckResponse>("check", file);
}

Result<int> RunPolicyCheck(const Arguments& arguments) {
  int status = 0;
  for (const std::string& name :
       arguments.operands.empty() ? Strings{std::string(kProjectPolicyName)} : arguments.operands) {
    const v1::CheckResponse report = TRY(CheckByHelper(name));
    if (!report.errors().empty()) status = 1;
    if (arguments.Has("json")) {
      PrintLine(JsonObject()
                    .Text("file", name)
                    .Bool("ok", report.errors().empty())
                    .Number("expectations", report.expectations())
                    .Objects("errors", NoticesAsJson(report.errors()))
                    .Objects("warnings", NoticesAsJson(report.warnings()))
                    .Render());
      continue;
    }
    for (const v1::Notice& warning : report.warnings()) PrintWarning(warning.text(), warning.fix());
    for (const v1::Notice& error : report.errors()) PrintError({error.text(), error.fix()});
    if (!report.errors().empty()) continue;
    const int count = report.expectations();
    PrintLine(Cat(
        Printable(name), ": valid for Linux and macOS",
        count == 0 ? "" : Cat("; ", count, count == 1 ? " expectation" : " expectations", " met")));
  }
  return status;
}

const CommandRegistration kPolicyCheckCommand("policy check", [] {
  return Command{
      .name = "policy check",
      .operands = "[FILE|DIR...]",
      .summary = "Validate policy files for both platforms, and run their expectations",
      .details =
          "It needs no daemon and reads none of your own settings, so it gives the same\n"
          "answer in CI. A directory is checked as a team set. Exits 1 on any problem.",
      .options = {kJsonOption},
      .examples = {{"safehouse policy check", "check this project's .safehouse.toml"},
                   {"safehouse policy check team-policies/", "check a set before signing it"}},
      .max_operands = 1000,
      .run = RunPolicyCheck};
});

}  // namespace
}  // namespace safehouse
