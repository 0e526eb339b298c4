#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/daemon_client.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "safehouse/v1/policies.pb.h"

namespace safehouse {
namespace {

constexpr size_t kShownDigestDigits = 12;

std::string_view ApprovalStepName(const v1::Approval::Step& step) {
  if (step.revoked()) return "revoked";
  return step.sha256().empty() ? "removed" : "approved";
}

void PrintPoliciesAsJson(const v1::ListPoliciesResponse& listed) {
  for (const v1::PolicySummary& policy : listed.policies()) {
    JsonObject json;
    json.Text("name", policy.name())
        .Text("kind", policy.kind())
        .Text("summary", policy.summary())
        .Texts("aliases", policy.aliases())
        .Texts("commands", policy.commands())
        .Bool("leaves_sandbox", !policy.leaves_sandbox().empty());
    const Strings platforms(policy.platforms().begin(), policy.platforms().end());
    json.Texts("platforms", platforms.empty() ? Strings{"darwin", "linux"} : platforms);
    if (!policy.forbidden_by().empty()) json.Text("forbidden_by", policy.forbidden_by());
    PrintLine(json.Render());
  }
  for (const v1::Approval& approval : listed.approvals()) {
    std::vector<JsonObject> history;
    for (const v1::Approval::Step& step : approval.history()) {
      history.push_back(JsonObject()
                            .Text("time", FormatTimestamp(step.time_micros()))
                            .Text("action", ApprovalStepName(step))
                            .Text("sha256", step.sha256()));
    }
    PrintLine(JsonObject()
                  .Text("name", JoinPath(approval.project(), kProjectPolicyName))
                  .Text("kind", "approval")
                  .Text("state", ApprovalStepName(*approval.history().rbegin()))
                  .Objects("history", history)
                  .Render());
  }
}

Strings PolicyRow(const v1::PolicySummary& policy, std::string_view home) {
  std::string text = Printable(AbbreviateHome(policy.summary(), home));
  if (!policy.commands().empty()) text += Cat(" (", Join(policy.commands(), ", "), ")");
  if (policy.platforms_size() == 1) {
    text += Styled(Style::kDim, policy.platforms(0) == "darwin" ? " [macOS]" : " [Linux]");
  }
  if (!policy.forbidden_by().empty()) {
    text += Styled(Style::kRed, Cat(" [forbidden by ", policy.forbidden_by(), "]"));
  } else if (!policy.leaves_sandbox().empty()) {
    text += Styled(Style::kYellow, " [leaves the sandbox]");
  }
  return {Cat("  ", policy.name()), text};
}

void PrintPolicies(const v1::ListPoliciesResponse& listed, std::string_view home) {
  const std::vector<std::pair<Strings, std::string_view>> groups{
      {{"base", "toolchain"}, "Always in force"},
      {{"feature"}, "Features (--enable NAME)"},
      {{"agent", "app"}, "Agents and apps (chosen by the command, or --enable NAME)"},
      {{"user", "team"}, "Named policies (--policy NAME)"}};
  std::string text;
  const auto add_group = [&](std::string_view heading, const std::vector<Strings>& rows) {
    if (rows.empty()) return;
    text += Cat(text.empty() ? "" : "\n", Styled(Style::kBold, heading), "\n", FormatColumns(rows));
  };
  for (const auto& [kinds, heading] : groups) {
    std::vector<Strings> rows;
    for (const v1::PolicySummary& policy : listed.policies()) {
      if (Contains(kinds, policy.kind())) rows.push_back(PolicyRow(policy, home));
    }
    add_group(heading, rows);
  }
  std::vector<Strings> rows;
  for (const v1::Approval& approval : listed.approvals()) {
    std::string name =
        Printable(AbbreviateHome(JoinPath(approval.project(), kProjectPolicyName), home));
    for (auto step = approval.history().rbegin(); step != approval.history().rend(); ++step) {
      rows.push_back({Cat("  ", std::exchange(name, "")), std::string(ApprovalStepName(*step)),
                      FormatTimestamp(step->time_micros()),
                      step->sha256().substr(0, kShownDigestDigits)});
    }
  }
  add_group("Approvals (latest first)", rows);
  Print(text);
}

Result<int> RunPolicyList(const Arguments& arguments) {
  const Locations locations = TRY(FindLocations());
  DaemonClient daemon = TRY(DaemonClient::Connect(locations));
  v1::ListPoliciesRequest request;
  request.set_config_directory(locations.config_directory);
  auto listed = TRY(daemon.Call<v1::ListPoliciesResponse>("safehouse.v1.Policies/List", request));
  if (arguments.Has("approvals")) listed.clear_policies();
  if (arguments.Has("json")) {
    PrintPoliciesAsJson(listed);
  } else if (listed.policies().empty() && listed.approvals().empty()) {
    PrintLine("no project's policy has been approved");
  } else {
    PrintPolicies(listed, locations.home);
  }
  return 0;
}

Result<int> RunPolicyShow(const Arguments& arguments) {
  const Locations locations = TRY(FindLocations());
  DaemonClient daemon = TRY(DaemonClient::Connect(locations));
  v1::ShowPolicyRequest request;
  request.set_name(Printable(arguments.operands[0]));
  request.set_config_directory(locations.config_directory);
  const auto file = TRY(daemon.Call<v1::SourceFile>("safehouse.v1.Policies/Show", request));
  // No heading, so that line numbers are those that `why` gives.
  std::string text;
  for (const std::string_view line : SplitLines(file.content()))
    text += PrintableWithTabs(line) + "\n";
  JsonObject json = JsonObject().Text("name", arguments.operands[0]);
  return Report(arguments, json.Text("source", file.path()).Text("text", file.content()), text);
}

const CommandHandler kPolicyListCommand("policy list", RunPolicyList);
const CommandHandler kPolicyShowCommand("policy show", RunPolicyShow);

}  // namespace
}  // namespace safehouse
