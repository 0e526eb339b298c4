#include "cli/sessions/session_report.h"

#include "cli/common/presentation.h"
#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/denials.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

Strings GuaranteeNames(const v1::SessionSummary& summary, bool holding) {
  Strings names;
  for (const v1::Guarantee& guarantee : summary.started().guarantees()) {
    if (guarantee.holds() == holding) names.push_back(guarantee.name());
  }
  return names;
}

Strings ModuleNames(const v1::Policy& policy, bool with_defaults) {
  Strings names;
  for (const v1::Module& module : policy.modules()) {
    const bool always_on = module.kind() == "base" || module.kind() == "toolchain";
    if (with_defaults || !always_on) names.push_back(module.name());
  }
  return names;
}

Strings TeamNames(const v1::Policy& policy) {
  return Mapped(policy.teams(), [](auto& team) { return Cat(team.name(), " v", team.version()); });
}

std::vector<PolicyLine> AddedLines(const v1::SessionDetails& details) {
  const std::string& home = details.policy().home();
  return Mapped(details.added_rules(), [&](const v1::RuleAdded& added) {
    return added.has_file() ? LineOf(added.file(), home) : LineOf(added.host(), home);
  });
}

JsonObject PolicyLineToJson(const PolicyLine& line) {
  return JsonObject().Text("section", line.section).Text("rule", line.text);
}

std::string ReportSection(std::string_view title, std::vector<Strings> rows) {
  for (Strings& row : rows) {
    row = Mapped(row, Printable);
    row[0].insert(0, "  ");
  }
  return rows.empty() ? "" : Cat(Styled(Style::kBold, title), "\n", FormatColumns(rows));
}

std::string FormatSessionFacts(const v1::SessionDetails& details, bool everything) {
  const v1::SessionSummary& summary = details.summary();
  const v1::Policy& policy = details.policy();
  const std::string& workdir = summary.started().workdir();
  std::vector<Strings> rows{
      {"command", CommandLineOf(summary)},
      {"workdir", workdir.empty() ? "none" : AbbreviateHome(workdir, policy.home())},
      {"state", Cat(StateName(summary.state()), " (pid ", summary.started().pid(), ")")},
      {"failure", details.launch_failure()},
      {"started", ShortTime(summary.started_micros())},
      {"ended", summary.ended_micros() == 0 ? "" : ShortTime(summary.ended_micros())},
      {"guarantees", Join(GuaranteeNames(summary, true), ", ")},
      {"lacking", Join(GuaranteeNames(summary, false), ", ")},
      {"modules", Join(ModuleNames(policy, everything), ", ")},
      {"teams", Join(TeamNames(policy), ", ")},
      {"policy", "sha256 " + summary.policy_sha256()}};
  std::erase_if(rows, [](const Strings& row) { return row[1].empty(); });
  return ReportSection(Cat("session ", Printable(summary.started().id())), rows);
}

std::string FormatSessionRules(const v1::SessionDetails& details, bool everything) {
  std::vector<Strings> rules;
  size_t left_out = 0;
  for (const PolicyLine& line : ListPolicy(details.policy())) {
    if (everything || !line.is_default) {
      rules.push_back({line.section, line.text});
    } else {
      ++left_out;
    }
  }
  if (left_out != 0)
    rules.push_back({"", Cat("and ", left_out, " built-in ones, which --all lists")});
  std::vector<Strings> added;
  for (const PolicyLine& line : AddedLines(details)) added.push_back({line.section, line.text});
  return ReportSection("rules", rules) + ReportSection("rules added while it ran", added);
}

}  // namespace

std::string CommandLineOf(const v1::SessionSummary& summary) {
  return ShellJoin({summary.started().command().begin(), summary.started().command().end()});
}

JsonObject SessionToJson(const v1::SessionSummary& summary) {
  const v1::SessionStarted& started = summary.started();
  return JsonObject()
      .Text("id", started.id())
      .Texts("command", started.command())
      .Text("workdir", started.workdir())
      .Text("started", FormatTimestamp(summary.started_micros()))
      .Text("state", StateName(summary.state()))
      .TimeOrNull("ended", summary.ended_micros())
      .Number("pid", started.pid())
      .Number("listed_denial_count", summary.listed().refusals())
      .Number("change_count", summary.listed().changes())
      .Number("denial_count", summary.denials())
      .Number("unrecorded_denial_count", summary.unrecorded_denials())
      .Text("policy_sha256", summary.policy_sha256());
}

JsonObject SessionDetailsToJson(const v1::SessionDetails& details, const v1::DenialBatch& denials) {
  JsonObject guarantees;
  for (const v1::Guarantee& guarantee : details.summary().started().guarantees()) {
    guarantees.Bool(guarantee.name(), guarantee.holds());
  }
  JsonObject policy;
  policy.Texts("modules", ModuleNames(details.policy(), true))
      .Texts("teams", TeamNames(details.policy()))
      .Objects("rules", Mapped(ListPolicy(details.policy()), PolicyLineToJson))
      .Objects("added_rules", Mapped(AddedLines(details), PolicyLineToJson));
  std::vector<JsonObject> traffic;
  for (const v1::HostTraffic& host : details.traffic()) {
    traffic.emplace_back()
        .Text("host", host.host())
        .Number("connections", host.connections())
        .Number("bytes_sent", host.bytes_sent())
        .Number("bytes_received", host.bytes_received());
  }
  const auto refusals = Mapped(denials.denials(), [](const v1::FoldedDenial& folded) {
    return DenialToJson(folded.denial(), folded.time_micros(), folded.session());
  });
  return SessionToJson(details.summary())
      .Text("failure", details.launch_failure())
      .Object("guarantees", guarantees)
      .Object("policy", policy)
      .Texts("programs", details.programs())
      .Objects("traffic", traffic)
      .Objects("denials", refusals);
}

std::string FormatSessionDetails(const v1::SessionDetails& details, const v1::DenialBatch& denials,
                                 bool everything) {
  const std::string& home = details.policy().home();
  std::vector<Strings> programs;
  for (const std::string& path : details.programs())
    programs.push_back({AbbreviateHome(path, home)});
  std::vector<Strings> traffic;
  for (const v1::HostTraffic& host : details.traffic()) {
    traffic.push_back({host.host(), Cat(host.connections(), " connections"),
                       Cat(host.bytes_sent(), " bytes sent"),
                       Cat(host.bytes_received(), " received")});
  }
  std::string text =
      FormatSessionFacts(details, everything) + FormatSessionRules(details, everything) +
      ReportSection("programs run", programs) + ReportSection("hosts reached", traffic);
  text += Styled(Style::kBold, "denials") + "\n";
  if (denials.denials().empty()) text += "  none\n";
  if (denials.more()) text += "  earlier ones are left out, and --all lists them\n";
  DenialPrinter printer(home, details.summary().started().id());
  for (const v1::FoldedDenial& folded : denials.denials()) text += printer.Format(folded);
  return text;
}

}  // namespace safehouse
