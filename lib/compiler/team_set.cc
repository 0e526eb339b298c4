#include "lib/compiler/team_set.h"

#include <limits>

#include "lib/base/git_formats.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/compiler/catalogue.h"
#include "lib/compiler/reader.h"
#include "lib/policy/host_name.h"
#include "lib/policy/pattern.h"

namespace safehouse {
namespace {

constexpr size_t kMaxRulesInSet = 2 * kMaxRulesInFile;

Result<PolicyFile> ReadCeiling(const TomlChecker& checker, const TomlValue& parent) {
  const TomlValue* table = parent.Find("locked");
  if (table == nullptr) return PolicyFile{checker.source(), {}};
  PolicyFile locked = TRY(ReadPolicyTable(checker, *table, kInCeiling, {}));
  for (const Statement& statement : locked.statements) {
    if (!statement.options.unless.empty()) {
      return Fail(Cat(checker.source(), ":", statement.line, ": a locked rule takes no `unless`"),
                  "remove it, or move the rule to the defaults");
    }
  }
  return locked;
}

Result<RepositoryRules> ReadRepository(const TomlChecker& checker, const TomlValue& table) {
  RepositoryRules repository;
  repository.rules = TRY(ReadPolicyTable(checker, table, kInPolicy, {"remote", "locked"}));
  repository.locked = TRY(ReadCeiling(checker, table));
  const TomlValue& remotes = *TRY(checker.Required(table, "remote"));
  for (const std::string& text : TRY(checker.TextOrTexts(remotes))) {
    for (const std::string& remote : TRY(checker.Placed(remotes, ExpandBraces(text)))) {
      repository.remotes.push_back(NormalRemote(remote));
      if (!Contains(repository.remotes.back(), '/')) {
        return checker.At(remotes, Cat("`", remote, "` names no repository"),
                          "write HOST/OWNER/NAME; `*` matches a name and `**` several");
      }
    }
    if (repository.remotes.size() > kMaxExceptions) {
      return checker.At(remotes, Cat("more than ", kMaxExceptions, " remotes"), "use `*`");
    }
  }
  return repository;
}

Result<ExportTarget> ReadExportTarget(const TomlChecker& checker, const TomlValue& table) {
  TRY(checker.ExpectTable(table, {"endpoint", "headers", "detail"}));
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

Result<TeamSet> ReadTeamFile(const TomlChecker& checker, const TomlValue& document) {
  TeamSet set;
  set.defaults = TRY(ReadPolicyTable(
      checker, document, kInPolicy,
      {"name", "version", "offline_days", "sync_minutes", "locked", "repository", "export"}));
  set.locked = TRY(ReadCeiling(checker, document));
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
    set.export_target = TRY(ReadExportTarget(checker, *target));
  }
  if (const TomlValue* repositories = document.Find("repository")) {
    if (repositories->type != TomlValue::Type::kArray) {
      return checker.At(*repositories, "`repository` is a list of tables", "write [[repository]]");
    }
    size_t rules = 0;
    for (const TomlValue& table : repositories->items) {
      const auto& added = set.repositories.emplace_back(TRY(ReadRepository(checker, table)));
      rules += added.remotes.size() + added.rules.statements.size();
      if (rules > kMaxRulesInSet) return TooManyRules();
    }
  }
  return set;
}

}  // namespace

std::vector<const PolicyFile*> TeamSet::AllPolicies() const {
  std::vector<const PolicyFile*> files{&defaults, &locked};
  for (const RepositoryRules& repository : repositories) {
    files.insert(files.end(), {&repository.rules, &repository.locked});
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
  TeamSet set = TRY(ReadTeamFile(checker, document));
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

bool MatchesAnyRemote(const RepositoryRules& repository, const Strings& normal_remotes) {
  for (const std::string& remote : normal_remotes) {
    for (const std::string& pattern : repository.remotes) {
      if (MatchesPath(pattern, remote)) return true;
    }
  }
  return false;
}

}  // namespace safehouse
