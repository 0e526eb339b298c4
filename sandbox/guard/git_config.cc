#include "sandbox/guard/git_config.h"

#include <cctype>

#include "lib/base/files.h"

namespace safehouse {
namespace {

class ConfigParser {
 public:
  explicit ConfigParser(std::string_view text) : rest_(WithoutByteOrderMark(text)) {}

  bool Parse(GitConfig& config) {
    while (!rest_.empty()) {
      const char next = rest_.front();
      if (IsBlank(next) || next == '\n') {
        Take();
      } else if (next == '#' || next == ';') {
        SkipLine();
      } else if (next == '[') {
        if (!ParseHeader()) return false;
      } else if (!ParseSetting(config.emplace_back(header_))) {
        return false;
      }
    }
    return true;
  }

 private:
  static bool IsBlank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

  // As git does, reads CRLF and the end of the text as a newline.
  char Take() {
    if (rest_.starts_with("\r\n")) rest_.remove_prefix(1);
    if (rest_.empty()) return '\n';
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }

  char TakeAfterBlanks() {
    while (rest_.starts_with(' ') || rest_.starts_with('\t')) Take();
    return Take();
  }

  void SkipLine() {
    while (Take() != '\n') {
    }
  }

  std::string TakeName(std::string_view also) {
    std::string name;
    while (!rest_.empty() && (std::isalnum(static_cast<unsigned char>(rest_.front())) != 0 ||
                              also.find(rest_.front()) != std::string_view::npos)) {
      name += Take();
    }
    return ToLower(name);
  }

  bool ParseHeader() {
    Take();
    std::string name = TakeName("-.");
    if (name.empty() || name.starts_with('.')) return false;
    if (!rest_.starts_with(']')) {
      if (rest_.starts_with('"') || TakeAfterBlanks() != '"') return false;
      name += '.';
      for (char letter = Take(); letter != '"'; letter = Take()) {
        if (letter == '\\') letter = Take();
        if (letter == '\n') return false;
        name += letter;
      }
    }
    // To git, [core ""] is not [core], so the section keeps the dot of an empty subsection.
    const size_t dot = name.find('.');
    header_ = {name, "", "", ""};
    if (dot < name.size() - 1) header_ = {name.substr(0, dot), name.substr(dot + 1), "", ""};
    return Take() == ']';
  }

  bool ParseSetting(GitSetting& setting) {
    setting.name = TakeName("-");
    if (setting.name.empty() || setting.section.empty()) return false;
    const char next = TakeAfterBlanks();
    if (next == '\n') setting.value = "true";
    return next == '\n' || (next == '=' && ParseValue(setting.value));
  }

  bool ParseValue(std::string& value) {
    bool quoted = false;
    std::string blanks;
    for (char letter = Take(); letter != '\n'; letter = Take()) {
      if (!quoted && (letter == '#' || letter == ';')) {
        SkipLine();
        break;
      }
      if (!quoted && IsBlank(letter)) {
        if (!value.empty()) blanks += letter;
        continue;
      }
      value += std::exchange(blanks, "");
      if (letter == '"') {
        quoted = !quoted;
      } else if (letter != '\\') {
        value += letter;
      } else if (const char escaped = Take(); escaped != '\n') {
        const size_t known = std::string_view("ntb\\\"").find(escaped);
        if (known == std::string_view::npos) return false;
        value += "\n\t\b\\\""[known];
      }
    }
    return !quoted;
  }

  std::string_view rest_;
  GitSetting header_;
};

}  // namespace

std::string GitSetting::Key() const {
  return Cat(section, ".", subsection, subsection.empty() ? "" : ".", name);
}

Result<GitConfig> ParseGitConfig(std::string_view text) {
  GitConfig config;
  if (text.find('\0') != std::string_view::npos || !ConfigParser(text).Parse(config)) {
    return Fail("it is not valid git configuration");
  }
  return config;
}

GitConfig ReadGitConfig(const std::string& path) {
  return ReadFile(path).and_then(ParseGitConfig).value_or(GitConfig());
}

std::optional<std::string> FindGitSetting(const GitConfig& config, std::string_view key) {
  for (auto setting = config.rbegin(); setting != config.rend(); ++setting) {
    if (setting->Key() == key) return setting->value;
  }
  return std::nullopt;
}

}  // namespace safehouse
