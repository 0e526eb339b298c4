#include "lib/compiler/team_tables.h"

#include <algorithm>
#include <map>

#include "lib/compiler/reader.h"
#include "lib/policy/pattern.h"
#include "lib/policy/secret_binding.h"

namespace safehouse {
namespace {

Result<Strings> ReadRemotes(const TomlChecker& checker, const TomlValue& remotes) {
  Strings patterns;
  for (const std::string& text : TRY(checker.TextOrTexts(remotes))) {
    for (const std::string& remote : TRY(checker.Placed(remotes, ExpandBraces(text)))) {
      patterns.push_back(NormalRemote(remote));
      if (!Contains(patterns.back(), '/')) {
        return checker.At(remotes, Cat("`", remote, "` names no repository"),
                          "write HOST/OWNER/NAME; `*` matches a name and `**` several");
      }
    }
    if (patterns.size() > kMaxExceptions) {
      return checker.At(remotes, Cat("more than ", kMaxExceptions, " remotes"), "use `*`");
    }
  }
  return patterns;
}

Failure AtLine(const TomlChecker& checker, uint32_t line, std::string_view cause, std::string fix) {
  return checker.At({.line = line}, cause, std::move(fix));
}

Result<> ReadWhomItIsFor(const TomlChecker& checker, const TomlValue& table,
                         ExceptionRules& exception) {
  const auto matches_everything = [&](const TomlValue& value) {
    return checker.At(value, "this exception matches everything",
                      "give it `remote` or `users`, with real names; or change [locked] itself");
  };
  if (const TomlValue* users = table.Find("users")) {
    exception.users = TRY(checker.TextOrTexts(*users));
    const auto is_no_name = [](const std::string& user) {
      return user.empty() || Contains(user, '*');
    };
    if (exception.users.empty() || std::ranges::any_of(exception.users, is_no_name)) {
      return matches_everything(*users);
    }
  }
  const TomlValue* remotes = table.Find("remote");
  if (remotes == nullptr)
    return exception.users.empty() ? Result<>(matches_everything(table)) : Result<>();
  const auto is_any = [](const std::string& text) {
    return text.find_first_not_of("*/.") == std::string::npos;
  };
  if (is_any(remotes->text) && remotes->items.empty()) return matches_everything(*remotes);
  exception.remotes = TRY(ReadRemotes(checker, *remotes));
  if (std::ranges::any_of(exception.remotes, is_any)) return matches_everything(*remotes);
  return {};
}

Statement StatementAt(uint32_t line, std::string_view key, const std::string& value) {
  return {.info = FindKey(key, kInPolicy | kInCeiling), .line = line, .value = value};
}

}  // namespace

Result<PolicyFile> ReadCeiling(const TomlChecker& checker, const TomlValue& parent,
                               std::string_view name) {
  const TomlValue* table = parent.Find(name);
  if (table == nullptr) return PolicyFile{checker.source(), {}};
  PolicyFile locked = TRY(ReadPolicyTable(checker, *table, kInCeiling, {}));
  for (const Statement& statement : locked.statements) {
    if (statement.options.unless.empty()) continue;
    return AtLine(checker, statement.line, "a locked rule takes no `unless`",
                  "remove it, or move the rule to the defaults");
  }
  return locked;
}

Result<RepositoryRules> ReadRepository(const TomlChecker& checker, const TomlValue& table) {
  RepositoryRules repository;
  repository.rules = TRY(ReadPolicyTable(checker, table, kInPolicy, {"remote", "locked", "trial"}));
  repository.locked = TRY(ReadCeiling(checker, table, "locked"));
  repository.trial = TRY(ReadCeiling(checker, table, "trial"));
  const TomlValue& remotes = *TRY(checker.Required(table, "remote"));
  repository.remotes = TRY(ReadRemotes(checker, remotes));
  return repository;
}

Result<ExceptionRules> ReadException(const TomlChecker& checker, const TomlValue& table) {
  ExceptionRules exception{.line = table.line};
  exception.widens =
      TRY(ReadPolicyTable(checker, table, kInException, {"remote", "users", "expires", "why"}));
  TRY(ReadWhomItIsFor(checker, table, exception));
  const TomlValue& expires = *TRY(checker.Required(table, "expires"));
  exception.last_day = TRY(checker.Day(expires));
  const TomlValue& why = *TRY(checker.Required(table, "why"));
  exception.why = TRY(checker.Text(why));
  if (Trim(exception.why).empty()) return checker.At(why, "`why` is empty", "say what it is for");
  if (exception.widens.statements.empty()) {
    return checker.At(table, "this exception widens nothing",
                      R"(add a key such as network.allow = ["HOST"])");
  }
  for (const Statement& statement : exception.widens.statements) {
    if (statement.key() == Key::kPath && statement.value.starts_with('$')) {
      return AtLine(checker, statement.line,
                    "whoever sets that variable would choose what this exception opens",
                    "start the path with /, ~/ or ./");
    }
    const EntryOptions& options = statement.options;
    if (options.unless.empty() && options.except.empty() && !options.itself) continue;
    return AtLine(checker, statement.line, "an exception takes no `unless`, `except` or `itself`",
                  "name only what it should open");
  }
  return exception;
}

Result<> AddSecret(const TomlChecker& checker, const TomlValue& table, TeamSet& set) {
  Strings keys = SplitList(kBindingOptions, ' ');
  for (std::string& key : keys) std::ranges::replace(key, '-', '_');
  keys.emplace_back("required");
  TRY(checker.ExpectTable(table, keys));
  v1::TeamSecret secret;
  secret.set_team(set.name);
  std::map<std::string, Strings, std::less<>> options;
  for (const TomlValue& member : table.items) {
    if (member.key == "required") {
      secret.set_required(TRY(checker.Flag(member)));
      continue;
    }
    std::string option = member.key;
    std::ranges::replace(option, '_', '-');
    options[option] = TRY(checker.TextOrTexts(member));
    if (options[option].empty())
      return checker.At(member, Cat("`", member.key, "` is empty"),
                        "give it a value, or remove it");
  }
  const auto given = [&](std::string_view option) { return options[Cat(option)]; };
  *secret.mutable_binding() = TRY(checker.Placed(table, MakeBinding(table.key, given)));
  if (secret.required()) {
    set.defaults.statements.push_back(StatementAt(table.line, "run.secrets", table.key));
    for (const std::string& variable : secret.binding().variables()) {
      set.locked.statements.push_back(StatementAt(table.line, "env.deny", variable));
    }
  }
  set.secrets.push_back(std::move(secret));
  return {};
}

}  // namespace safehouse
