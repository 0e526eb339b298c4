#include "lib/compiler/team_set.h"

#include <algorithm>
#include <limits>
#include <span>

#include "lib/base/clock.h"
#include "lib/base/git_formats.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/compiler/catalogue.h"
#include "lib/compiler/reader.h"
#include "lib/compiler/team_tables.h"
#include "lib/ipc/version.h"
#include "lib/policy/host_name.h"
#include "lib/policy/pattern.h"

namespace safehouse {
namespace {

constexpr size_t kMaxRulesInSet = 2 * kMaxRulesInFile;

Result<ExportTarget> ReadExportTarget(const TomlChecker& checker, const TomlValue& table,
                                      const SetFiles& files) {
  TRY(checker.ExpectTable(table, {"endpoint", "headers", "detail", "ca_file"}));
  const TomlValue& endpoint = *TRY(checker.Required(table, "endpoint"));
  ExportTarget target{TRY(checker.Text(endpoint))};
  if (const TomlValue* headers = table.Find("headers")) {
    TRY(checker.Expect(*headers, TomlValue::Type::kTable));
    for (const TomlValue& header : headers->items) {
      target.headers[header.key] = TRY(checker.Text(header));
    }
  }
  if (const TomlValue* detail = table.Find("detail"))
    target.sends_detail = TRY(checker.Flag(*detail));
  if (const TomlValue* file = table.Find("ca_file")) {
    const std::string path = TRY(checker.Text(*file));
    const auto in_set = files.find(path.substr(path.starts_with("./") ? 2 : 0));
    if (path.starts_with('/')) {
      target.ca_file = path;
    } else if (in_set != files.end() &&
               in_set->second.find("BEGIN CERTIFICATE") != std::string::npos) {
      target.authorities = in_set->second;
    } else {
      return checker.At(*file, Cat("the set has no certificate called `", path, "`"),
                        "name a PEM file of the set, or an absolute path on members' machines");
    }
  }
  TRY(checker.Placed(table, CheckExportTarget(target)));
  return target;
}

size_t StatementCount(const TeamSet& set) {
  size_t count = 0;
  for (const PolicyFile* file : set.AllPolicies()) count += file->statements.size();
  return count;
}

Failure TooManyRules() {
  return Fail(Cat("the set has more than ", kMaxRulesInSet, " rules"), "use patterns");
}

Result<std::string> ReadLeastVersion(const TomlChecker& checker, const TomlValue& document) {
  const TomlValue* value = document.Find("min_safehouse");
  if (value == nullptr) return "";
  const auto is_number = [](std::string_view part) { return ParseInteger(part).value_or(-1) >= 0; };
  if (!value->text.empty() && std::ranges::all_of(Split(value->text, '.'), is_number))
    return value->text;
  return checker.At(*value, "`min_safehouse` is no version", R"(write it in quotes, as "0.2")");
}

// The tables of [[NAME]].
Result<std::span<const TomlValue>> TablesNamed(const TomlChecker& checker,
                                               const TomlValue& document, std::string_view name) {
  const TomlValue* list = document.Find(name);
  if (list == nullptr) return std::span<const TomlValue>();
  if (list->type == TomlValue::Type::kArray) return std::span(list->items);
  return checker.At(*list, Cat("`", name, "` is a list of tables"), Cat("write [[", name, "]]"));
}

Result<TeamSet> ReadTeamFile(const TomlChecker& checker, const TomlValue& document,
                             const SetFiles& files) {
  TeamSet set;
  set.defaults = TRY(
      ReadPolicyTable(checker, document, kInPolicy,
                      {"name", "version", "offline_days", "sync_minutes", "locked", "repository",
                       "export", "min_safehouse", "trial", "exception", "secret"}));
  set.locked = TRY(ReadCeiling(checker, document, "locked"));
  set.trial = TRY(ReadCeiling(checker, document, "trial"));
  set.min_safehouse = TRY(ReadLeastVersion(checker, document));
  set.is_second_format =
      std::ranges::any_of(Split("min_safehouse trial exception secret", ' '),
                          [&](std::string_view key) { return document.Find(key) != nullptr; });
  const TomlValue& name = *TRY(checker.Required(document, "name"));
  set.name = TRY(checker.Text(name));
  if (!IsPlainName(set.name)) {
    return checker.At(name, Cat("`", set.name, "` cannot name a team"),
                      "use up to 64 lower-case letters, digits, `-` and `_`");
  }
  const TomlValue& version = *TRY(checker.Required(document, "version"));
  set.version = TRY(checker.Number(version, 1, std::numeric_limits<int64_t>::max()));
  if (const TomlValue* days = document.Find("offline_days")) {
    set.offline_days = TRY(checker.Number(*days, 1, 3650));
  }
  if (const TomlValue* minutes = document.Find("sync_minutes")) {
    set.sync_minutes = TRY(checker.Number(*minutes, 1, 720));
  }
  if (const TomlValue* target = document.Find("export")) {
    set.export_target = TRY(ReadExportTarget(checker, *target, files));
  }
  size_t rules = 0;
  for (const TomlValue& table : TRY(TablesNamed(checker, document, "repository"))) {
    const auto& added = set.repositories.emplace_back(TRY(ReadRepository(checker, table)));
    rules += added.remotes.size() + added.rules.statements.size();
    if (rules > kMaxRulesInSet) return TooManyRules();
  }
  for (const TomlValue& table : TRY(TablesNamed(checker, document, "exception"))) {
    const auto& added = set.exceptions.emplace_back(TRY(ReadException(checker, table)));
    rules += added.remotes.size() + added.users.size() + added.widens.statements.size();
    if (rules > kMaxRulesInSet) return TooManyRules();
  }
  if (const TomlValue* secrets = document.Find("secret")) {
    TRY(checker.Expect(*secrets, TomlValue::Type::kTable));
    for (const TomlValue& table : secrets->items) TRY(AddSecret(checker, table, set));
  }
  return set;
}

}  // namespace

std::vector<const PolicyFile*> TeamSet::AllPolicies() const {
  std::vector<const PolicyFile*> files{&defaults, &locked, &trial};
  for (const ExceptionRules& exception : exceptions) files.push_back(&exception.widens);
  for (const RepositoryRules& repository : repositories) {
    files.insert(files.end(), {&repository.rules, &repository.locked, &repository.trial});
  }
  for (const auto& entry : named) files.push_back(&entry.second);
  return files;
}

Result<TeamSet> ReadTeamSet(const SetFiles& files, std::string_view directory) {
  const auto shown = [&](std::string_view path) {
    return directory.empty() ? std::string(path) : JoinPath(directory, path);
  };
  const auto team_file = files.find(kTeamFileName);
  if (team_file == files.end()) {
    return Fail(Cat(shown(kTeamFileName), " is missing"), "`safehouse team init DIR` makes one");
  }
  const TomlChecker checker(shown(kTeamFileName));
  const TomlValue document = TRY(ParseToml(checker.source(), team_file->second));
  TeamSet set = TRY(ReadTeamFile(checker, document, files));
  for (const auto& [path, content] : files) {
    if (!path.starts_with("policies/") || !path.ends_with(".toml")) continue;
    const std::string_view file = RelativeTo(path, "policies");
    const std::string_view name = file.substr(0, file.rfind('.'));
    if (!IsPlainName(name)) {
      return Fail(Cat(shown(path), " cannot be named by --policy"),
                  "use lower-case letters, digits, `-` and `_`, directly in policies/");
    }
    set.named.emplace(name, TRY(ReadPolicy(shown(path), content)));
    if (StatementCount(set) > kMaxRulesInSet) return TooManyRules();
  }
  const Catalogue& catalogue = *TRY(Catalogue::Get());
  for (const PolicyFile* file : set.AllPolicies()) TRY(catalogue.CheckNames(*file));
  return set;
}

std::string ExceptionRules::LastDayText() const {
  const std::string timestamp = FormatTimestamp(last_day * kMicrosPerDay);
  return timestamp.substr(0, timestamp.find('T'));
}

bool IsLaterVersion(std::string_view version, std::string_view other) {
  const auto numbers = [](std::string_view text) {
    auto parts = Mapped(Split(text, '.'), [](auto part) { return ParseInteger(part).value_or(0); });
    while (!parts.empty() && parts.back() == 0) parts.pop_back();
    return parts;
  };
  return numbers(version) > numbers(other);
}

Result<> CheckOwnVersionSuffices(const SetFiles& files) {
  const TomlValue document = TRY(ParseToml(kTeamFileName, TextAt(files, kTeamFileName)));
  const std::string least = TRY(ReadLeastVersion(TomlChecker(Cat(kTeamFileName)), document));
  if (!IsLaterVersion(least, kVersion)) return {};
  return Fail(Cat("it needs Safehouse ", least, " or later, and this is ", kVersion),
              kUpgradeSafehouse);
}

Result<> CheckExportTarget(const ExportTarget& target) {
  const std::string& url = target.endpoint;
  const Result<Endpoint> server = ParseServerUrl(url);
  const bool is_local = server && url.starts_with("http://") && server->host == kLocalhost;
  if (!server || (!url.starts_with("https://") && !is_local) || HasControlCharacter(url) ||
      url.find_first_of("@ ?#\\") != std::string::npos) {
    return Fail("the endpoint must be an https URL without a password or a query",
                "plain http is for localhost only, and a token goes in a header");
  }
  for (const auto& [name, value] : target.headers) {
    if (IsAsciiWord(name, "-_") && !HasControlCharacter(value) && !Trim(value).empty()) continue;
    return Fail(Cat("the header `", name, "` cannot be sent"),
                "name it with letters, digits and `-`, and give it a value of one line");
  }
  return {};
}

bool IsPlainName(std::string_view name) {
  return IsAsciiWord(name, "-_") && name.size() <= 64 && name[0] != '-' && name == ToLower(name);
}

std::string NormalRemote(std::string_view url) {
  const size_t scheme = url.find("://");
  const bool is_url = scheme != std::string_view::npos;
  if (is_url) url.remove_prefix(scheme + 3);
  size_t end = std::min(url.find_first_of(is_url ? "/?#" : "/"), url.size());
  std::string_view server = url.substr(0, end);
  // In git's short form a colon starts the path, which may hold an `@` of its own.
  if (const size_t colon = FindColonAfterHost(server); !is_url && colon != std::string_view::npos) {
    server = server.substr(0, colon);
    end = colon + 1;
  }
  server.remove_prefix(server.rfind('@') + 1);
  std::string_view host = server.substr(0, FindColonAfterHost(server));
  if (host.ends_with('.')) host.remove_suffix(1);
  const std::string path = NormalizePath(url.substr(end));
  std::string normal = ToLower(Cat(host, path));
  if (normal.ends_with(".git")) normal.resize(normal.size() - 4);
  if (normal.ends_with('/')) normal.pop_back();
  return normal;
}

bool MatchesAnyRemote(const Strings& patterns, const Strings& normal_remotes) {
  for (const std::string& remote : normal_remotes) {
    for (const std::string& pattern : patterns) {
      if (MatchesPath(pattern, remote)) return true;
    }
  }
  return false;
}

}  // namespace safehouse
