#include "cli/team/presentation.h"

#include <utility>

#include "cli/secret/secrets.h"
#include "lib/base/clock.h"
#include "lib/base/quoting.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

int64_t SecondsSince(int64_t micros) { return (NowMicros() - micros) / 1'000'000; }

// "3 hours ago", "in 2 days"
std::string RelativeTime(int64_t micros) {
  const int64_t seconds = SecondsSince(micros);
  for (const auto& [length, unit] :
       {std::pair{86'400, "day"}, std::pair{3600, "hour"}, std::pair{60, "minute"}}) {
    const int64_t count = std::abs(seconds) / length;
    if (count == 0) continue;
    const std::string span = Counted(static_cast<size_t>(count), unit);
    return seconds < 0 ? Cat("in ", span) : Cat(span, " ago");
  }
  return seconds < 0 ? "within a minute" : "just now";
}

bool HasExpired(const v1::TeamStatus& team) {
  return team.expires_micros() != 0 && team.expires_micros() < NowMicros();
}

// Among prohibitions, a plain "connect to" would read as one more.
std::string AsLock(const std::string& rule) {
  constexpr std::string_view kAllowed = "connect to ";
  return rule.starts_with(kAllowed) ? "reach only listed hosts: " + rule.substr(kAllowed.size())
                                    : rule;
}

std::string CommandToTakeUp(const v1::TeamSecret& secret) {
  const Result<Locations> locations = FindLocations();
  return locations ? WhatSecretNeeds(SecretStore(*locations), secret) : "";
}

std::string DescribeTeamSecret(const v1::TeamSecret& secret) {
  const std::string command = CommandToTakeUp(secret);
  return Cat(secret.binding().name(), secret.required() ? " (required)" : "", " for ",
             Join(secret.binding().hosts(), ", "),
             command.empty() ? "" : "; to take it up, run: ", command);
}

JsonObject TeamSecretAsJson(const v1::TeamSecret& secret) {
  return JsonObject()
      .Text("name", secret.binding().name())
      .Texts("hosts", secret.binding().hosts())
      .Bool("required", secret.required())
      .Text("fix", CommandToTakeUp(secret));
}

std::string DescribeListedException(const v1::TeamStatus::Exception& exception) {
  return Cat(exception.why(), ": ", Join(exception.widens(), "; "),
             exception.users().empty() ? "" : ", for you",
             exception.remotes().empty() ? "" : ", in ", Join(exception.remotes(), ", "),
             exception.expired() ? ", expired after " : ", until ", exception.last_day());
}

JsonObject ListedExceptionAsJson(const v1::TeamStatus::Exception& exception) {
  return JsonObject()
      .Text("why", exception.why())
      .Text("expires", exception.last_day())
      .Bool("expired", exception.expired())
      .Texts("remotes", exception.remotes())
      .Texts("users", exception.users())
      .Texts("widens", exception.widens());
}

}  // namespace

std::string DescribeTeam(const v1::TeamStatus& team, size_t most_lines) {
  std::vector<Strings> rows{{"  source", Printable(team.source())}, {"  key", team.key_id()}};
  if (!team.enrolment().empty()) rows.push_back({"  enrolled by", Printable(team.enrolment())});
  if (team.version() != 0) {
    rows.push_back({"  synced",
                    Cat(RelativeTime(team.synced_micros()), "; next ",
                        RelativeTime(std::max(team.next_sync_micros(), NowMicros() + 2'000'000)))});
  }
  if (HasExpired(team)) {
    rows.push_back(
        {"  expired", Styled(Style::kRed, Cat(RelativeTime(team.expires_micros()),
                                              "; no session starts until it is synced"))});
  } else if (team.expires_micros() != 0) {
    rows.push_back({"  expires", Cat(RelativeTime(team.expires_micros()), ", unless synced")});
  }
  if (team.has_error()) {
    rows.push_back({"  last attempt", Styled(Style::kRed, Printable(team.error().text()))});
  }
  if (team.has_error() && !team.error().fix().empty())
    rows.push_back({"", "fix: " + Printable(team.error().fix())});
  for (Strings& row : ExportRows(team.audit_export())) rows.push_back(std::move(row));
  if (!team.min_safehouse().empty())
    rows.push_back({"  needs", Cat("Safehouse ", team.min_safehouse(), " or later")});
  const auto add_list = [&](const char* label, const Strings& lines) {
    for (size_t i = 0; i < std::min(lines.size(), most_lines); ++i)
      rows.push_back({i == 0 ? label : "", Printable(lines[i])});
    if (lines.size() > most_lines)
      rows.push_back({"", Cat("and ", lines.size() - most_lines, " more: safehouse team status")});
  };
  add_list("  secrets", Mapped(team.secrets(), DescribeTeamSecret));
  if (!team.policies().empty()) rows.push_back({"  policies", Join(team.policies(), ", ")});
  if (team.repositories() != 0) {
    rows.push_back(
        {"  repositories", Cat(team.repositories(),
                               " with rules of their own: safehouse policy show ", team.name())});
  }
  add_list("  on trial", Mapped(team.trial(), AsLock));
  add_list("  locked", Mapped(team.locked(), AsLock));
  add_list("  exceptions", Mapped(team.exceptions(), DescribeListedException));
  return Cat(Styled(Style::kBold, team.name()),
             team.version() == 0 ? ": no set yet, and no session starts without it"
                                 : Cat(" version ", team.version()),
             "\n", FormatColumns(rows));
}

JsonObject TeamAsJson(const v1::TeamStatus& team) {
  JsonObject json;
  json.Text("kind", "team")
      .Text("name", team.name())
      .Number("version", team.version())
      .Text("source", team.source())
      .Text("key_id", team.key_id())
      .Bool("enrolled", !team.enrolment().empty())
      .Bool("expired", HasExpired(team))
      .Text("error", team.error().text())
      .Texts("locked", team.locked())
      .Texts("trial", team.trial())
      .Objects("exceptions", Mapped(team.exceptions(), ListedExceptionAsJson))
      .Objects("secrets", Mapped(team.secrets(), TeamSecretAsJson))
      .Text("min_safehouse", team.min_safehouse())
      .Texts("policies", team.policies())
      .TimeOrNull("synced", team.synced_micros())
      .TimeOrNull("next_sync", team.next_sync_micros())
      .TimeOrNull("expires", team.expires_micros());
  if (team.version() != 0) json.Number("age_seconds", SecondsSince(team.synced_micros()));
  if (team.audit_export().endpoint().empty()) return json.Null("export");
  return json.Object("export", ExportAsJson(team.audit_export()));
}

std::vector<Strings> ExportRows(const v1::ExportStatus& status) {
  if (status.endpoint().empty()) return {{"  sends", "nothing"}};
  std::vector<Strings> rows{
      {"  sends", Cat("your audit log to ", Printable(status.endpoint()))},
      {"", "command lines, paths, hosts, denials, grants, approvals, your user and host names;"},
      {"", "each repository's remote, branch and commit; no file contents"},
      {"  status", "each hour: your versions of Safehouse and its sets, the guarantees that hold,"},
      {"", "and how many sessions and unconfined MCP servers you have"},
      {"  detail", status.sends_detail()
                       ? "on: also each command, changed file, brokered request and address"
                       : "off: no list of commands, changed files, requests or addresses"},
      {"  delivery", Cat(status.waiting(), " waiting",
                         status.rejected() == 0 ? "" : Cat("; ", status.rejected(), " rejected"),
                         status.delivered_micros() == 0
                             ? ""
                             : Cat("; last delivered ", RelativeTime(status.delivered_micros())))}};
  if (!status.error().empty()) rows.push_back({"", Styled(Style::kRed, Printable(status.error()))});
  if (!status.fix().empty()) rows.push_back({"", "fix: " + Printable(status.fix())});
  return rows;
}

}  // namespace safehouse
