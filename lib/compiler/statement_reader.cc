#include "lib/compiler/statement_reader.h"

#include "lib/base/paths.h"
#include "lib/base/quantities.h"
#include "lib/base/variable_name.h"
#include "lib/compiler/reader.h"
#include "lib/policy/guarantees.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

using Type = TomlValue::Type;

// The least and the most that a key with a number takes.
std::optional<std::pair<int64_t, int64_t>> RangeOf(Key key) {
  if (key == Key::kAskSeconds) return {{0, 600}};
  if (key == Key::kUndoDays) return {{1, 3650}};
  if (key == Key::kProcessLimit) return {{1, kMostProcesses}};
  return std::nullopt;
}

Result<> CheckChoice(std::string_view what, const std::string& name, const Strings& known) {
  if (Contains(known, name)) return {};
  return Fail(Cat("unknown ", what, " `", name, "`"),
              SuggestName(name, known, Cat("choose one of: ", Join(known, ", "))));
}

Result<> CheckVariablePattern(std::string_view text) {
  const std::string_view stem = text.ends_with('*') ? text.substr(0, text.size() - 1) : text;
  if (text == "*" || IsVariableName(stem)) return {};
  return Fail(Cat("`", text, "` is no variable name"), "write NAME or PREFIX_*, one to an entry");
}

bool IsSeatbeltWord(std::string_view word) {
  return !word.empty() &&
         word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-*") == std::string::npos;
}

// Such a rule would make the kernel disagree with `why`.
bool IsModelledOperation(std::string_view operation) {
  const std::string_view stem = operation.substr(0, operation.find('*'));
  for (const std::string_view family :
       {"file-read", "file-write", "network", "process-exec", "default"}) {
    if (stem.starts_with(family) || (stem != operation && family.starts_with(stem))) return true;
  }
  return false;
}

Result<v1::FileFormat> ParseFormat(const std::string& name) {
  const Strings names{"dotenv", "ini", "git", "yaml", "toml", "json", "xml"};  // as FileFormat
  TRY(CheckChoice("format", name, names));
  return static_cast<v1::FileFormat>(std::ranges::find(names, name) - names.begin() + 1);
}

bool LooksLikePath(std::string_view text) { return text.find_first_of("/~.$") == 0; }

// Checks a statement that is one string, and puts it in its one spelling.
Result<> Interpret(Statement& statement) {
  std::string& value = statement.value;
  switch (statement.key()) {
    case Key::kEnable:
    case Key::kForbid:
      value = ToLower(Trim(value));
      return {};
    case Key::kRequire:
      return CheckChoice("guarantee", value,
                         Mapped(kGuarantees, [](auto& one) { return Cat(one.name); }));
    case Key::kNetworkMode:
      return CheckChoice("network mode", value, {"open", "allowlist", "off"});
    case Key::kRedactMode:
      return CheckChoice("mode", value, {"view", "refuse"});
    case Key::kUndoSize:
    case Key::kMemoryLimit:
      TRY(ParseSize(value));
      return {};
    case Key::kTimeLimit:
      TRY(ParseDuration(value));
      return {};
    case Key::kGitPush:
    case Key::kGitProtect:
    case Key::kRunSecret:
      return {};  // these are looked up when they are used
    case Key::kSettingVariable:
    case Key::kKeyVariable:
    case Key::kReveal:
    case Key::kPassVariable:
    case Key::kDenyVariable:
      return CheckVariablePattern(value);
    case Key::kExpectAllowed:
    case Key::kExpectDenied:
      if (statement.info->access == v1::ACCESS_CONNECT && !LooksLikePath(value)) {
        TRY(ParseEndpoint(value));
        return {};
      }
      break;
    default:
      break;
  }
  statement.path = TRY(ParsePathTemplate(value));
  if (value.find('*') == std::string::npos) return {};
  return Fail(Cat("\"", value, "\" is a pattern"), "name one path");
}

}  // namespace

Result<> StatementReader::Read(const TomlValue& value, Statement blank) {
  const Key key = blank.key();
  if (key == Key::kNetworkMode || key == Key::kCaFile || key == Key::kRedactMode) {
    return ReadText(value, std::move(blank));
  }
  if (key == Key::kUndoSize || key == Key::kMemoryLimit || key == Key::kTimeLimit) {
    // A bare number gets the same advice as any other slip.
    if (value.type != Type::kInteger) return ReadText(value, std::move(blank));
    return checker_.At(
        value, Cat(value.number, " has no unit"),
        key == Key::kTimeLimit ? R"(write "90s" or "2h")" : R"(write "512M" or "8G")");
  }
  if (const auto range = RangeOf(key)) {
    blank.value = Cat(TRY(checker_.Number(value, range->first, range->second)));
    return Add(value, std::move(blank));
  }
  if (key == Key::kRunRepo || key == Key::kRunCopy || key == Key::kAskEnabled ||
      key == Key::kAskNotify || key == Key::kAskTellAgent || key == Key::kUndoEnabled ||
      key == Key::kKillOnExit) {
    blank.value = TRY(checker_.Flag(value)) ? "true" : "false";
    return Add(value, std::move(blank));
  }
  // One statement, since a longer `push` narrows less.
  if (key == Key::kGitPush || key == Key::kGitProtect) {
    blank.items = TRY(checker_.Texts(value));
    for (const std::string& pattern : blank.items) {
      if (pattern.empty() || pattern.starts_with("refs/") || Contains(pattern, ' '))
        return checker_.At(value, Cat("`", pattern, "` names no branch"),
                           R"(write "main" or "release/*")");
    }
    return Add(value, std::move(blank));
  }
  if (key == Key::kCommands) return ReadCommands(value, std::move(blank));
  const bool is_map =
      key == Key::kPinHost || key == Key::kSetVariable || key == Key::kDefaultVariable;
  TRY(checker_.Expect(value, is_map ? Type::kTable : Type::kArray));
  // An empty list of hosts is a ceiling that nothing passes, unlike none.
  if (key == Key::kAllowHost && value.items.empty()) return Add(value, std::move(blank));
  for (const TomlValue& item : value.items) {
    if (is_map) {
      TRY(ReadMapMember(item, blank));
    } else if (key == Key::kPath) {
      TRY(ReadPathEntry(item, blank));
    } else if (key == Key::kFollow) {
      TRY(ReadFollowEntry(item, blank));
    } else if (key == Key::kAllowHost || key == Key::kDenyHost) {
      TRY(ReadHostEntry(item, blank));
    } else if (key == Key::kDarwinAllow || key == Key::kDarwinDeny) {
      TRY(ReadDarwinEntry(item, blank));
    } else {
      TRY(ReadText(item, blank));
    }
  }
  return {};
}

Result<> StatementReader::ReadText(const TomlValue& value, Statement statement) {
  statement.value = TRY(checker_.Text(value));
  TRY(checker_.Placed(value, Interpret(statement)));
  return Add(value, std::move(statement));
}

Result<> StatementReader::ReadMapMember(const TomlValue& member, Statement statement) {
  if (statement.key() == Key::kPinHost && member.type == Type::kTable) {
    return checker_.At(member, "a host's name needs quotes", R"(write "example.com" = "ADDRESS")");
  }
  statement.value = member.key;
  statement.detail = TRY(checker_.Text(member));
  if (statement.key() == Key::kPinHost) {
    statement.value = TRY(checker_.Placed(member, ParseHostName(member.key)));
    if (!IpAddress::Parse(statement.detail)) {
      return checker_.At(member, Cat("`", statement.detail, "` is no IP address"),
                         "write it as 192.0.2.1 or 2001:db8::1");
    }
  } else if (!IsVariableName(member.key) || member.key.starts_with("SAFEHOUSE_")) {
    return checker_.At(member, Cat("the variable `", member.key, "` cannot be set"),
                       "use letters, digits and `_`, and leave SAFEHOUSE_* to Safehouse");
  } else if (IsModule() &&
             (statement.detail.starts_with("~/") || statement.detail.starts_with("${"))) {
    statement.path = TRY(checker_.Placed(member, ParsePathTemplate(statement.detail)));
  }
  return Add(member, std::move(statement));
}

Result<> StatementReader::ReadPathEntry(const TomlValue& entry, Statement statement) {
  const TomlValue* paths = &entry;
  if (entry.type == Type::kTable) {
    Strings fields{"path", "why", "unless", "except", "itself", "if_secret", "for"};
    // A project's `watch` needs no approval, and with `json_keys` it could mute a built-in one.
    if (IsModule()) {
      fields.insert(fields.end(), {"json_keys", "initial", "private", "view", "view_variable"});
    }
    TRY(checker_.ExpectTable(entry, fields));
    statement.options = TRY(ReadOptions(entry));
    paths = TRY(checker_.Required(entry, "path"));
  }
  if (statement.options.if_secret && statement.info->effect != v1::FileRule::DENY) {
    return checker_.At(entry, "`if_secret` belongs to a deny", "remove it");
  }
  if (statement.options.format != v1::FORMAT_UNSPECIFIED && statement.info->access != kDenyAll) {
    return checker_.At(entry, "`view` belongs to a deny", "remove it");
  }
  const bool is_list = paths != &entry && paths->type == Type::kArray;
  for (const TomlValue& path : is_list ? std::span(paths->items) : std::span(paths, 1)) {
    statement.value = TRY(checker_.Text(path));
    statement.options.in_parents = IsModule() && statement.value.starts_with("./.../");
    const std::string text = statement.value.substr(statement.options.in_parents ? 4 : 0);
    statement.path = TRY(checker_.Placed(path, ParsePathTemplate(text)));
    TRY(Add(path, statement));
  }
  return {};
}

Result<> StatementReader::ReadFollowEntry(const TomlValue& entry, Statement statement) {
  TRY(checker_.ExpectTable(entry, {"path", "format", "read", "write", "include", "why"}));
  TRY(checker_.Required(entry, "format"));
  statement.options = TRY(ReadOptions(entry));
  const TomlValue& paths = *TRY(checker_.Required(entry, "path"));
  for (const std::string& path : TRY(checker_.TextOrTexts(paths))) {
    if (Contains(path, '*')) return checker_.At(paths, "that is a pattern", "name each file");
    statement.value = path;
    statement.path = TRY(checker_.Placed(paths, ParsePathTemplate(path)));
    TRY(Add(paths, statement));
  }
  return {};
}

Result<> StatementReader::ReadHostEntry(const TomlValue& entry, Statement statement) {
  const TomlValue* hosts = &entry;
  if (entry.type == Type::kTable) {
    TRY(checker_.ExpectTable(entry, {"host", "why", "unless", "private"}));
    statement.options = TRY(ReadOptions(entry));
    hosts = TRY(checker_.Required(entry, "host"));
  }
  for (const std::string& host : TRY(checker_.TextOrTexts(*hosts))) {
    const v1::HostRule rule = TRY(checker_.Placed(*hosts, ParseHostRule(host)));
    statement.value = HostRuleTarget(rule);
    TRY(Add(*hosts, statement));
  }
  return {};
}

Result<> StatementReader::ReadDarwinEntry(const TomlValue& entry, Statement statement) {
  TRY(checker_.ExpectTable(entry, {"operation", "filter", "values", "why", "unless"}));
  statement.options = TRY(ReadOptions(entry));
  if (const TomlValue* filter = entry.Find("filter"))
    statement.detail = TRY(checker_.Text(*filter));
  if (const TomlValue* values = entry.Find("values"))
    statement.items = TRY(checker_.Texts(*values));
  if (statement.detail.empty() != statement.items.empty()) {
    return checker_.At(entry, "`filter` and `values` go together", "give both or neither");
  }
  const TomlValue& operations = *TRY(checker_.Required(entry, "operation"));
  for (const std::string& operation : TRY(checker_.TextOrTexts(operations))) {
    if (!IsSeatbeltWord(operation) ||
        !(statement.detail.empty() || IsSeatbeltWord(statement.detail))) {
      return checker_.At(entry, "that is no Seatbelt operation or filter",
                         R"(write operation = "mach-lookup", filter = "global-name")");
    }
    if (IsModelledOperation(operation) && !IsModule()) {
      return checker_.At(entry, Cat("`", operation, "` cannot be named here"),
                         "use [files], [network] or [commands]");
    }
    statement.value = operation;
    TRY(Add(entry, statement));
  }
  return {};
}

Result<> StatementReader::ReadCommands(const TomlValue& value, Statement statement) {
  statement.items = TRY(checker_.Texts(value));
  for (const std::string& command : statement.items) {
    const bool is_path =
        command.starts_with('/') || command.starts_with("~/") || command.starts_with("./");
    if (command.empty() || Contains(command, '*') ||
        (!is_path && command.find_first_of("/ ") != std::string::npos)) {
      return checker_.At(value, Cat("`", command, "` is no command"),
                         "give a name or a path, without arguments or patterns");
    }
  }
  return Add(value, std::move(statement));
}

Result<EntryOptions> StatementReader::ReadOptions(const TomlValue& entry) const {
  EntryOptions options;
  for (const TomlValue& member : entry.items) {
    if (member.key == "why") options.why = TRY(checker_.Text(member));
    if (member.key == "unless") options.unless = ToLower(TRY(checker_.Text(member)));
    if (member.key == "for") options.used_by = TRY(checker_.TextOrTexts(member));
    if (member.key == "json_keys") options.json_keys = TRY(checker_.Texts(member));
    if (member.key == "initial") options.initial = TRY(checker_.Text(member));
    if (member.key == "view_variable") options.view_variable = TRY(checker_.Text(member));
    if (member.key == "read") options.read_keys = TRY(checker_.Texts(member));
    if (member.key == "write") options.write_keys = TRY(checker_.Texts(member));
    if (member.key == "include") options.include_keys = TRY(checker_.Texts(member));
    if (member.key == "view" || member.key == "format") {
      const std::string name = TRY(checker_.Text(member));
      options.format = TRY(checker_.Placed(member, ParseFormat(name)));
    }
    if (member.key == "itself") options.itself = TRY(checker_.Flag(member));
    if (member.key == "if_secret") options.if_secret = TRY(checker_.Flag(member));
    if (member.key == "private") options.may_be_private = TRY(checker_.Flag(member));
    if (member.key != "except") continue;
    for (const std::string& text : TRY(checker_.TextOrTexts(member))) {
      const Strings patterns = TRY(checker_.Placed(member, ParseRelativePattern(text)));
      options.except.insert(options.except.end(), patterns.begin(), patterns.end());
      if (options.except.size() > kMaxExceptions) {
        return checker_.At(member, Cat("more than ", kMaxExceptions, " exceptions"), "use `*`");
      }
    }
  }
  return options;
}

Result<> StatementReader::Add(const TomlValue& value, Statement statement) {
  // Counts what expansion will make of it, so that a small file cannot stand for a huge policy.
  size_t copies = 0;
  size_t bytes = statement.value.size() + statement.options.why.size();
  for (const PathTemplate::Choice& choice : statement.path.choices) copies += choice.tails.size();
  for (const Strings* list :
       {&statement.items, &statement.options.except, &statement.options.used_by}) {
    for (const std::string& item : *list) bytes += sizeof(std::string) + item.size();
  }
  rule_count_ += std::max<size_t>(copies, 1);
  expanded_bytes_ += std::max<size_t>(copies, 1) * bytes;
  if (rule_count_ > kMaxRulesInFile || expanded_bytes_ > 2 * kMaxPolicyBytes) {
    return checker_.At(
        value, Cat("the file stands for more than ", kMaxRulesInFile, " rules or 2 MiB of them"),
        "use `*` instead of long lists and braces");
  }
  statement.line = value.line;
  statements_.push_back(std::move(statement));
  return {};
}

}  // namespace safehouse
