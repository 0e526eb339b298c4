#include "cli/sessions/session_report.h"

#include "cli/common/presentation.h"
#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/base/quantities.h"
#include "lib/base/quoting.h"
#include "lib/policy/agent_commands.h"
#include "lib/policy/denials.h"
#include "lib/policy/details.h"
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

std::string DescribeRepository(const v1::SessionStarted::Repository& repository) {
  Strings parts{repository.remote(), repository.branch(), repository.commit().substr(0, 12)};
  std::erase(parts, "");
  return Join(parts, ", ");
}

std::string DescribeLimits(const v1::Limits& limits) {
  Strings parts;
  if (const uint64_t seconds = limits.timeout_seconds().value())
    parts.push_back(FormatDuration(seconds));
  if (const uint64_t bytes = limits.memory_bytes().value())
    parts.push_back(FormatSize(bytes) + " of memory");
  if (const uint64_t count = limits.processes().value()) parts.push_back(Cat(count, " processes"));
  if (limits.kill_on_exit()) parts.emplace_back("ends with its command");
  return Join(parts, ", ");
}

// Unless it is for `everything`, the commands are only those that the agent itself ran, and each
// list has its latest rows.
std::string FormatWhatItDid(const v1::SessionDetails& details, bool everything) {
  constexpr size_t kMostRows = 20;
  constexpr size_t kWidestCommand = 150;
  const v1::Policy& policy = details.policy();
  std::vector<Strings> commands;
  std::vector<Strings> files;
  std::vector<Strings> requests;
  std::vector<Strings> as_user;
  // What an agent runs without a shell is its own housekeeping.
  const auto& launched = details.summary().started().command();
  const bool is_agent = !launched.empty() && IsAgentName(BaseName(launched[0]));
  for (const v1::Event& event : details.details()) {
    if (const auto& words = event.command().arguments();
        !words.empty() &&
        (everything || (event.command().by_agent() && (!is_agent || words[0].ends_with("sh"))))) {
      commands.push_back(
          {ShortTime(event.time_micros()),
           Elided(ShellJoin({words.begin(), words.end()}), everything ? 0 : kWidestCommand)});
    }
    if (event.has_push())
      as_user.push_back(
          {ShortTime(event.time_micros()), event.push().repository(), DescribePush(event.push())});
    if (event.has_signature())
      as_user.push_back(
          {ShortTime(event.time_micros()), "signed", DescribeSignature(event.signature())});
    if (event.has_brokered()) {
      requests.push_back({ShortTime(event.time_micros()), event.brokered().host(),
                          DescribeRequest(event.brokered())});
    }
    for (const auto& [verb, path] : ListChanges(event.files()))
      files.push_back({std::string(verb), AbbreviateHome(path, policy.home())});
  }
  const auto section = [&](std::string_view title, std::vector<Strings> rows) {
    const size_t left_out = everything ? 0 : rows.size() - std::min(rows.size(), kMostRows);
    rows.erase(rows.begin(), rows.begin() + static_cast<ptrdiff_t>(left_out));
    return ReportSection(title, rows) +
           (left_out == 0 ? "" : Cat("  and ", left_out, " earlier ones, which --all lists\n"));
  };
  std::string text = section("commands", commands) + section("files changed", files) +
                     section("brokered requests", requests) +
                     section("pushes and signatures", as_user);
  if (details.more_details())
    text += "  `safehouse audit export` has more commands, files or requests\n";
  if (details.unrecorded_details() != 0) {
    text += Cat("  ", details.unrecorded_details(),
                " more commands, files or requests were past the limit, and are not on record\n");
  }
  return text;
}

std::string FormatSessionFacts(const v1::SessionDetails& details, bool everything) {
  const v1::SessionSummary& summary = details.summary();
  const v1::Policy& policy = details.policy();
  const std::string& workdir = summary.started().workdir();
  std::vector<Strings> rows{
      {"command", CommandLineOf(summary)},
      {"workdir", workdir.empty() ? "none" : AbbreviateHome(workdir, policy.home())},
      {"state", Cat(StateName(summary.state()), " (pid ", summary.started().pid(), ")")},
      {"exit status", summary.has_exit_status() ? Cat(summary.exit_status()) : ""},
      {"repository", DescribeRepository(summary.started().repository())},
      {"failure", details.launch_failure()},
      {"started", ShortTime(summary.started_micros())},
      {"ended", summary.ended_micros() == 0 ? "" : ShortTime(summary.ended_micros())},
      {"guarantees", Join(GuaranteeNames(summary, true), ", ")},
      {"lacking", Join(GuaranteeNames(summary, false), ", ")},
      {"modules", Join(ModuleNames(policy, everything), ", ")},
      {"secrets", Join(summary.started().secrets(), ", ")},
      {"limits", DescribeLimits(policy.limits())},
      {"teams", Join(TeamNames(policy), ", ")},
      {"policy", "sha256 " + summary.policy_sha256()}};
  for (const v1::TeamException& exception : summary.started().exceptions())
    rows.insert(rows.end() - 1, {"exception", DescribeException(exception)});
  std::erase_if(rows, [](const Strings& row) { return row[1].empty(); });
  return ReportSection(Cat("session ", Printable(summary.started().id())), rows);
}

std::string FormatSessionRules(const v1::SessionDetails& details, bool everything) {
  std::vector<Strings> rules;
  constexpr size_t kTeamRulesShown = 10;
  size_t of_teams = 0;
  size_t left_out = 0;
  for (const PolicyLine& line : ListPolicy(details.policy())) {
    if (!everything && line.is_default) {
      ++left_out;
    } else if (everything || line.text.find(" (team ") == std::string::npos ||
               ++of_teams <= kTeamRulesShown) {
      rules.push_back({line.section, line.text});
    }
  }
  if (of_teams > kTeamRulesShown) {
    rules.push_back(
        {"", Cat("and ", of_teams - kTeamRulesShown, " more of your teams', which --all lists")});
  }
  if (left_out != 0)
    rules.push_back({"", Cat("and ", left_out, " built-in ones, which --all lists")});
  std::vector<Strings> added;
  for (const PolicyLine& line : AddedLines(details)) added.push_back({line.section, line.text});
  return ReportSection("rules added while it ran", added) + ReportSection("rules", rules);
}

}  // namespace

std::string CommandLineOf(const v1::SessionSummary& summary) {
  return ShellJoin({summary.started().command().begin(), summary.started().command().end()});
}

JsonObject SessionToJson(const v1::SessionSummary& summary) {
  const v1::SessionStarted& started = summary.started();
  JsonObject json;
  json.Text("id", started.id())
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
  AddExitStatus(summary.has_exit_status(), summary.exit_status(), json);
  AddWhatWasInForce(started, json);
  return json;
}

JsonObject SessionDetailsToJson(const v1::SessionDetails& details, const v1::DenialBatch& denials) {
  std::vector<JsonObject> commands;
  std::vector<JsonObject> requests;
  std::vector<JsonObject> pushes;
  std::vector<JsonObject> signatures;
  v1::Event files;
  files.mutable_files();
  for (const v1::Event& event : details.details()) {
    files.mutable_files()->MergeFrom(event.files());
    if (event.has_files()) continue;
    AddDetailFields(event, (event.has_command()     ? commands
                            : event.has_push()      ? pushes
                            : event.has_signature() ? signatures
                                                    : requests)
                               .emplace_back()
                               .Text("time", FormatTimestamp(event.time_micros())));
  }
  JsonObject changed;
  AddDetailFields(files, changed);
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
      .Object("guarantees", GuaranteesToJson(details.summary().started().guarantees()))
      .Object("policy", policy)
      .Texts("programs", details.programs())
      .Objects("commands", commands)
      .Object("files", changed)
      .Objects("requests", requests)
      .Objects("pushes", pushes)
      .Objects("signatures", signatures)
      .Bool("details_complete", !details.more_details() && details.unrecorded_details() == 0)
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
    if (host.is_direct()) {
      traffic.push_back({host.host()});
      continue;
    }
    traffic.push_back({host.host(), Cat(host.connections(), " connections"),
                       Cat(host.bytes_sent(), " bytes sent"),
                       Cat(host.bytes_received(), " received")});
  }
  std::string text = FormatSessionFacts(details, everything);
  text += Styled(Style::kBold, "denials") + "\n";
  if (denials.denials().empty()) text += "  none\n";
  if (denials.more()) text += "  earlier ones are left out, and --all lists them\n";
  DenialPrinter printer(home, details.summary().started().id());
  for (const v1::FoldedDenial& folded : denials.denials()) text += printer.Format(folded);
  return text + FormatWhatItDid(details, everything) + ReportSection("hosts reached", traffic) +
         ReportSection("programs run", programs) + FormatSessionRules(details, everything);
}

}  // namespace safehouse
