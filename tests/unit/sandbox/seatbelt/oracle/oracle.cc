#include "tests/unit/sandbox/seatbelt/oracle/oracle.h"

#include <cerrno>
#include <stdexcept>

#include "lib/policy/sbpl/interpreter.h"

namespace safehouse::test {
namespace {

using seatbelt::Form;
using seatbelt::Statement;

// "file-read-data", "file-read-data*", "file-read*", "file*".
Strings RankedNames(std::string name) {
  Strings names{name};
  if (name.ends_with('*')) name.pop_back();
  for (;; name.resize(name.rfind('-'))) {
    names.push_back(name + "*");
    if (name.find('-') == std::string::npos) return names;
  }
}

bool StaysOpenByDefault(std::string_view operation) {
  return operation.starts_with("process-info") || operation.starts_with("nvram") ||
         operation == "iokit-get-properties" || operation == "file-map-executable" ||
         operation == "system-fcntl" || operation == "file-link" || operation == "file-clone";
}

bool MatchesAddress(const Form& filter, const std::string& address) {
  if (address.empty()) return false;
  if (filter.items.size() == 2) return true;
  const auto wanted = Split(filter.items[2].text, ':');
  const auto actual = Split(address, ':');
  if (wanted.size() != 2 || (wanted[0] != "*" && wanted[0] != "localhost") || wanted[1] == "0") {
    throw std::runtime_error("Seatbelt rejects the address " + filter.items[2].text);
  }
  return (wanted[0] == "*" || wanted[0] == actual[0]) &&
         (wanted[1] == "*" || wanted[1] == actual.at(1));
}

void CheckStringLengths(const Form& form) {
  if (form.is_string() && form.text.size() > 512) throw std::runtime_error("string too long");
  for (const Form& item : form.items) CheckStringLengths(item);
}

bool Negates(const Form& form) {
  return form.head() == "require-not" || std::any_of(form.items.begin(), form.items.end(), Negates);
}

bool IsPathFilter(std::string_view name) {
  return name.starts_with("path") || name == "literal" || name == "subpath" || name == "prefix" ||
         name == "regex";
}

size_t PathFiltersIn(const Form& form) {
  if (IsPathFilter(form.head())) return form.items.size() - 1;
  size_t count = 0;
  for (const Form& item : form.items) count += PathFiltersIn(item);
  return count;
}

}  // namespace

SeatbeltOracle::SeatbeltOracle(std::string_view text) {
  auto statements = seatbelt::Interpreter().Run(text, "profile");
  if (!statements) throw std::runtime_error(statements.error().cause);
  statements_ = std::move(*statements);
  CheckStringLengths({.items = *seatbelt::ReadForms(text, "profile")});
  for (const Statement& statement : statements_) {
    if (!statement.allow && Negates({.items = statement.filters})) {
      throw std::runtime_error("require-not inside a deny may abort");
    }
  }
}

bool SeatbeltOracle::Allows(const SeatbeltQuery& query) const {
  const Statement* rule = DecidingRule(query);
  return rule == nullptr || rule->allow;
}

int SeatbeltOracle::ErrnoOf(const SeatbeltQuery& query) const {
  if (Allows(query)) return 0;
  for (const Form& modifier : DecidingRule(query)->modifiers) {
    if (modifier.items[1].text == "errno") return std::stoi(modifier.items.at(2).text);
  }
  return EPERM;
}

size_t SeatbeltOracle::CountPathFilters() const {
  size_t count = 0;
  for (const Statement& statement : statements_)
    count += PathFiltersIn({.items = statement.filters});
  return count;
}

const Statement* SeatbeltOracle::DecidingRule(const SeatbeltQuery& query) const {
  Strings names = RankedNames(query.operation);
  if (!StaysOpenByDefault(query.operation)) names.emplace_back("default");
  for (const std::string& name : names) {
    const Statement* fallback = nullptr;
    for (auto rule = statements_.rbegin(); rule != statements_.rend(); ++rule) {
      if (!Contains(rule->operations, name)) continue;
      if (rule->filters.empty() && fallback == nullptr) fallback = &*rule;
      for (const Form& filter : rule->filters) {
        if (Matches(filter, query)) return &*rule;
      }
    }
    if (fallback != nullptr) return fallback;
  }
  return nullptr;
}

bool SeatbeltOracle::AllowsPath(const std::string& operation, const std::string& path) const {
  return Allows({.operation = operation, .path = path});
}

bool SeatbeltOracle::AllowsName(const std::string& operation, const std::string& filter,
                                const std::string& value) const {
  return Allows({.operation = operation, .facts = {{filter, value}}});
}

bool SeatbeltOracle::Matches(const Form& filter, const SeatbeltQuery& query) const {
  const std::string_view name = filter.head();
  const auto first = filter.items.begin() + 1;
  const auto matches = [&](const Form& part) { return Matches(part, query); };
  if (name == "require-all") return std::all_of(first, filter.items.end(), matches);
  if (name == "require-any") return std::any_of(first, filter.items.end(), matches);
  if (name == "require-not") return !matches(*first);
  if (name == "remote" || name == "local") {
    if (!first->text.starts_with("unix")) {
      return MatchesAddress(filter, name == "remote" ? query.remote : query.local);
    }
    return !query.path.empty() && (name == "remote") == (query.operation == "network-outbound") &&
           (filter.items.size() == 2 || matches(filter.items[2]));
  }
  return std::any_of(first, filter.items.end(),
                     [&](const Form& argument) { return MatchesArgument(name, argument, query); });
}

bool SeatbeltOracle::MatchesArgument(std::string_view name, const Form& argument,
                                     const SeatbeltQuery& query) const {
  if (name == "vnode-type") return argument.text == query.vnode_type;
  if (name.starts_with("path-")) name.remove_prefix(5);
  if (IsPathFilter(name)) {
    return !query.path.empty() && MatchesText(name, argument.text, query.path);
  }
  std::string_view kind = "literal";
  if (name.ends_with("-prefix") || name.ends_with("-regex")) {
    kind = name.substr(name.rfind('-') + 1);
    name = name.substr(0, name.rfind('-'));
  }
  const auto fact = query.facts.find(name);
  if (fact == query.facts.end()) return false;
  if (name == "target" && argument.text == "same-sandbox" && fact->second == "self") return true;
  Strings words;
  for (const Form& word : argument.items) words.push_back(word.text);
  return MatchesText(kind, argument.is_list() ? Join(words, " ") : argument.text, fact->second);
}

bool SeatbeltOracle::MatchesText(std::string_view kind, const std::string& wanted,
                                 const std::string& value) const {
  if (kind == "prefix") return value.starts_with(wanted);
  if (kind == "subpath") return wanted == "/" || value == wanted || value.starts_with(wanted + "/");
  if (kind != "regex") return value == wanted;
  std::shared_ptr<regex_t>& compiled = regexes_[wanted];
  if (!compiled) {
    auto fresh = std::make_unique<regex_t>();
    if (regcomp(fresh.get(), wanted.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
      throw std::runtime_error("bad regex " + wanted);
    }
    compiled.reset(fresh.release(), [](regex_t* regex) {
      regfree(regex);
      delete regex;
    });
  }
  return regexec(compiled.get(), value.c_str(), 0, nullptr, 0) == 0;
}

}  // namespace safehouse::test
