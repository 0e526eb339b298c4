
#include <cctype>

#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/base/strings.h"
#include "lib/compiler/appended/filter_rules.h"

namespace safehouse::seatbelt {
namespace {

constexpr size_t kMaxAlternatives = 64;
constexpr size_t kMaxRegexBytes = 2048;
constexpr int kMaxGroupDepth = 16;

// A regex is multiplied out into alternatives: plain text with these control characters in it.
constexpr char kStart = '\1';
constexpr char kEnd = '\2';
constexpr char kAnyRun = '\3';    // .*
constexpr char kNonEmpty = '\4';  // makes the run after it a `+`
constexpr char kNameRun = '*';    // [^/]*

using Alternatives = std::optional<Strings>;

Alternatives Product(const Strings& heads, const Strings& tails) {
  if (heads.size() * tails.size() > kMaxAlternatives) return std::nullopt;
  Strings joined;
  for (const std::string& head : heads) {
    for (const std::string& tail : tails) joined.push_back(head + tail);
  }
  return joined;
}

class RegexReader {
 public:
  explicit RegexReader(std::string_view regex) : rest_(regex) {}

  Alternatives ReadWhole() {
    Alternatives all = ReadChoice(0);
    return rest_.empty() ? all : std::nullopt;
  }

 private:
  bool Skip(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  Alternatives ReadChoice(int depth) {
    Strings all;
    do {
      Alternatives sequence = Strings{""};
      while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
        Alternatives atom = ReadAtom(depth);
        if (!atom) return std::nullopt;
        if (Skip("?")) atom->emplace_back();
        sequence = Product(*sequence, *atom);
        if (!sequence) return std::nullopt;
      }
      all.insert(all.end(), sequence->begin(), sequence->end());
    } while (Skip("|"));
    return all;
  }

  Alternatives ReadAtom(int depth) {
    if (Skip("^")) return Strings{{kStart}};
    if (Skip("$")) return Strings{{kEnd}};
    if (Skip(".*")) return Strings{{kAnyRun}};
    if (Skip(".+")) return Strings{{kNonEmpty, kAnyRun}};
    if (Skip("[^/]*")) return Strings{{kNameRun}};
    if (Skip("[^/]+")) return Strings{{kNonEmpty, kNameRun}};
    if (Skip("[")) return ReadClass();
    if (Skip("(")) {
      if (depth == kMaxGroupDepth) return std::nullopt;
      Alternatives group = ReadChoice(depth + 1);
      return Skip(")") ? group : std::nullopt;
    }
    const bool escaped = Skip("\\");
    if (rest_.empty()) return std::nullopt;
    const char byte = rest_[0];
    rest_.remove_prefix(1);
    // Some dialects take these four for anchors when they are escaped.
    const bool is_syntax = escaped ? std::isalnum(static_cast<unsigned char>(byte)) != 0 ||
                                         Contains(std::string_view("<>`'"), byte)
                                   : Contains(std::string_view(".+?{}"), byte);
    // A pattern has no way to say a literal star, nor an optional part of a character.
    if (is_syntax || byte == '*' || ((byte & 0x80) != 0 && rest_.starts_with('?'))) {
      return std::nullopt;
    }
    return Strings{{byte}};
  }

  // Only plain lists, such as [eE] or [.].
  Alternatives ReadClass() {
    const size_t end = rest_.find(']');
    if (end == 0 || end == std::string_view::npos) return std::nullopt;
    Strings members;
    for (const char byte : rest_.substr(0, end)) {
      if ((byte & 0x80) != 0 || std::string_view("^-[\\*").find(byte) != std::string_view::npos) {
        return std::nullopt;
      }
      members.push_back({byte});
    }
    rest_.remove_prefix(end + 1);
    return members;
  }

  std::string_view rest_;
};

// A `+` that is a whole name equals a `*`, since no name is empty.
bool DropNonEmptyMarks(std::string& text, bool may_widen) {
  for (size_t at = text.find(kNonEmpty); at != std::string::npos; at = text.find(kNonEmpty, at)) {
    const bool whole = at > 0 && text[at - 1] == '/' &&
                       (at + 2 == text.size() || text[at + 2] == '/' || text[at + 2] == kEnd);
    if (!whole && !may_widen) return false;
    text.erase(at, 1);
  }
  return true;
}

// Spells each `.*` with `*` and `**`. A `*` is never put beside another, which would read as `**`.
Alternatives ToGlobs(std::string_view text) {
  Alternatives globs = Strings{""};
  for (size_t at = 0; globs && at < text.size();) {
    const size_t end =
        std::min(text.find_first_not_of(std::string{kAnyRun, kNameRun}, at), text.size());
    Strings spellings{{text[at]}};
    if (end > at) spellings = {"*"};
    if (text.substr(at, end - at).find(kAnyRun) != std::string_view::npos) {
      if (at == 0) {
        spellings = {end < text.size() && text[end] == '/' ? "/**" : "/**/*"};
      } else {
        spellings = text[at - 1] == '/' ? Strings{"**/*"} : Strings{"*", "*/**/*"};
      }
    }
    globs = Product(*globs, spellings);
    at = std::max(end, at + 1);
  }
  return globs;
}

void AddRule(std::string_view glob, bool only_itself, std::vector<v1::FileRule>& rules) {
  if (glob.starts_with("*/")) glob.remove_prefix(1);
  if (glob == "*" && !only_itself) glob = "/";
  if (NormalizePath(glob) != glob) return;  // matches no real path
  const size_t star = glob.find('*');
  const size_t cut = star == std::string_view::npos ? glob.size() : glob.rfind('/', star);
  v1::FileRule& rule = rules.emplace_back();
  rule.set_path(std::string(glob.substr(0, std::max<size_t>(cut, 1))));
  if (cut < glob.size()) rule.set_pattern(std::string(glob.substr(cut + 1)));
  rule.set_only_itself(only_itself);
}

}  // namespace

std::optional<std::vector<v1::FileRule>> RegexToRules(std::string_view regex, bool may_widen) {
  if (regex.size() > kMaxRegexBytes || HasControlCharacter(regex)) return std::nullopt;
  Alternatives alternatives = RegexReader(regex).ReadWhole();
  if (!alternatives || alternatives->size() > kMaxAlternatives) return std::nullopt;
  std::vector<v1::FileRule> rules;
  for (std::string& text : *alternatives) {
    if (!DropNonEmptyMarks(text, may_widen)) return std::nullopt;
    text = text.starts_with(kStart) ? text.substr(1) : Cat(kAnyRun, text);
    text = text.ends_with(kEnd) ? text.substr(0, text.size() - 1) : Cat(text, kAnyRun);
    if (text.find_first_of(std::string{kStart, kEnd}) != std::string::npos) return std::nullopt;
    // A final `.*` is the rest of the name and all under it.
    const size_t tail = text.find_last_not_of(std::string{kAnyRun, kNameRun}) + 1;
    const bool only_itself = text.find(kAnyRun, tail) == std::string::npos;
    if (!only_itself) text = text.substr(0, tail) + kNameRun;
    const Alternatives globs = ToGlobs(text);
    if (!globs) return std::nullopt;
    for (const std::string& glob : *globs) AddRule(glob, only_itself, rules);
  }
  return rules;
}

}  // namespace safehouse::seatbelt
