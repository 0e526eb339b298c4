#include "sandbox/resolve/settings_values.h"

#include "lib/base/strings.h"
#include "lib/policy/pattern.h"
#include "sandbox/guard/git_config.h"

namespace safehouse {
namespace {

using SettingValues = std::vector<SettingValue>;

// With these, no file can make the reading slow.
constexpr size_t kMaxSettingKeyBytes = 256;
constexpr size_t kMaxSettingDepth = 32;

void AddSetting(const Strings& parents, std::string_view value, SettingValues& values) {
  std::string key;
  for (const std::string& name : parents) {
    if (key.size() + name.size() >= kMaxSettingKeyBytes) return;
    if (!name.empty()) key.append(key.empty() ? "" : ".").append(name);
  }
  if (!key.empty() && !value.empty()) values.push_back({std::move(key), std::string(value)});
}

// Takes `text` up to `end`, and drops that too.
std::string_view TakeUpTo(std::string_view& text, std::string_view end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(taken.size() + end.size(), text.size()));
  return taken;
}

bool StartsWithQuote(std::string_view text) {
  return text.starts_with('"') || text.starts_with('\'');
}

// Takes the string that `text` starts with. A backslash stands for the character after it.
std::string TakeQuoted(std::string_view& text) {
  const char quote = text[0];
  std::string value;
  size_t at = 1;
  for (; at < text.size() && text[at] != quote; ++at) {
    if (quote == '"' && text[at] == '\\' && at + 1 < text.size()) ++at;
    value += text[at];
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  return value;
}

std::string PlainScalar(std::string_view text) {
  text = Trim(text);
  if (StartsWithQuote(text)) return TakeQuoted(text);
  return text.starts_with('#') ? "" : std::string(Trim(TakeUpTo(text, " #")));
}

// Adds the strings on one line of a list. Returns true if the list goes on.
bool AddListItems(const Strings& key, std::string_view line, SettingValues& values) {
  while (!line.empty() && line[0] != '#') {
    if (line[0] == ']') return false;
    if (StartsWithQuote(line)) {
      AddSetting(key, TakeQuoted(line), values);
    } else {
      line.remove_prefix(1);
    }
  }
  return true;
}

// TOML too, which for plain values differs only in its lists.
void ReadIniValues(std::string_view text, bool has_lists, SettingValues& values) {
  Strings key(2);
  bool in_list = false;
  for (std::string_view line : SplitLines(text)) {
    line = Trim(line);
    if (line.starts_with('#') || line.starts_with(';')) continue;
    if (in_list) {
      in_list = AddListItems(key, line, values);
    } else if (line.starts_with('[')) {
      line.remove_prefix(line.starts_with("[[") ? 2 : 1);
      key[0] = Trim(TakeUpTo(line, "]"));
    } else {
      if (line.starts_with("export ")) line.remove_prefix(7);
      const size_t end = std::min(line.find_first_of("=: \t"), line.size());
      key[1] = PlainScalar(line.substr(0, end));
      line = Trim(line.substr(end));
      if (line.starts_with('=') || line.starts_with(':')) line = Trim(line.substr(1));
      if (has_lists && line.starts_with('[')) {
        in_list = AddListItems(key, line, values);
      } else {
        AddSetting(key, PlainScalar(line), values);
      }
    }
  }
}

void ReadYamlValues(std::string_view text, SettingValues& values) {
  Strings key;
  std::vector<size_t> indents;
  for (std::string_view line : SplitLines(text)) {
    const size_t indent = line.find_first_not_of(" -");
    if (indent == std::string_view::npos || line[indent] == '#') continue;
    for (; !indents.empty() && indents.back() >= indent; indents.pop_back()) key.pop_back();
    line = Trim(line.substr(indent));
    if (key.size() == kMaxSettingDepth) continue;
    if (line.ends_with(':') || line.find(": ") != std::string_view::npos) {
      key.push_back(PlainScalar(TakeUpTo(line, line.ends_with(':') ? ":" : ": ")));
      indents.push_back(indent);
    }
    if (Trim(line).starts_with('[')) {
      AddListItems(key, line, values);
    } else {
      AddSetting(key, PlainScalar(line), values);
    }
  }
}

void ReadJsonValues(std::string_view text, SettingValues& values) {
  Strings key;
  while (!text.empty() && key.size() <= kMaxSettingDepth) {
    if (text.starts_with("//") || text.starts_with("/*")) {
      TakeUpTo(text, text[1] == '/' ? "\n" : "*/");
    } else if (text[0] == '"' && !key.empty()) {
      std::string word = TakeQuoted(text);
      text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
      if (text.starts_with(':')) {
        key.back() = std::move(word);
      } else {
        AddSetting(key, word, values);
      }
    } else {
      if (text[0] == '{') key.emplace_back();
      if (text[0] == '}' && !key.empty()) key.pop_back();
      text.remove_prefix(1);
    }
  }
}

void ReadXmlValues(std::string_view text, SettingValues& values) {
  Strings key;
  while (!text.empty() && key.size() <= kMaxSettingDepth) {
    AddSetting(key, Trim(TakeUpTo(text, "<")), values);
    const std::string_view tag = TakeUpTo(text, text.starts_with("!--") ? "-->" : ">");
    if (tag.starts_with('/')) {
      if (!key.empty()) key.pop_back();
    } else if (!tag.starts_with('!') && !tag.starts_with('?') && !tag.ends_with('/')) {
      key.emplace_back(tag.substr(0, tag.find_first_of(" \t\r\n")));
    }
  }
}

std::string FoldedKey(std::string_view key) {
  std::string folded = ToLower(key);
  std::replace(folded.begin(), folded.end(), '_', '-');
  return folded;
}

}  // namespace

SettingValues ReadSettingValues(v1::FileFormat format, std::string_view text) {
  SettingValues values;
  text = WithoutByteOrderMark(text);
  switch (format) {
    case v1::FORMAT_GIT:
      for (const GitSetting& setting : ParseGitConfig(text).value_or(GitConfig())) {
        AddSetting({setting.Key()}, setting.value, values);
      }
      break;
    case v1::FORMAT_YAML:
      ReadYamlValues(text, values);
      break;
    case v1::FORMAT_JSON:
      ReadJsonValues(text, values);
      break;
    case v1::FORMAT_XML:
      ReadXmlValues(text, values);
      break;
    default:
      ReadIniValues(text, format == v1::FORMAT_TOML, values);
  }
  return values;
}

bool MatchesSettingKey(v1::FileFormat format, std::string_view pattern, std::string_view key) {
  const std::string wanted = FoldedKey(pattern);
  const std::string folded = FoldedKey(key);
  return MatchesName(wanted, folded) ||
         (format == v1::FORMAT_INI && MatchesName("*." + wanted, folded));
}

}  // namespace safehouse
