#include "sandbox/views/credentials.h"
#include "sandbox/views/readers.h"

// JSON, with or without comments, and TOML. They differ in little but punctuation, so one reader
// copies both, token by token.
namespace safehouse::views {
namespace {

class TokenCopier {
 public:
  TokenCopier(std::string_view text, bool is_toml, const ViewOptions& options)
      : text_(text), is_toml_(is_toml), options_(options) {}

  View Copy() {
    bool is_sound = is_toml_ ? CopyTables() : CopyValue(0);
    CopySpace();
    if (!is_sound || !text_.empty()) return std::nullopt;
    return view_.ends_with('\n') ? view_ : view_ + "\n";
  }

 private:
  void SkipTo(size_t end) { text_.remove_prefix(std::min(end, text_.size())); }

  void CopySpace() {
    while (!text_.empty()) {
      if (text_.starts_with(is_toml_ ? "#" : "//")) {
        SkipTo(text_.find('\n'));
      } else if (!is_toml_ && text_.starts_with("/*")) {
        SkipTo(std::min(text_.find("*/", 2), text_.size()) + 2);
      } else if (Contains(" \t\n", text_[0])) {
        view_ += text_[0];
        SkipTo(1);
      } else {
        return;
      }
    }
  }

  bool CopyMark(char mark) {
    CopySpace();
    if (!text_.starts_with(mark)) return false;
    view_ += mark;
    SkipTo(1);
    return true;
  }

  // A string with its quotes, or a run of letters, digits and `also`. Empty if there is neither.
  std::string_view TakeWord(std::string_view also) {
    CopySpace();
    size_t end = 0;
    if (text_.starts_with('"') || text_.starts_with('\'')) {
      const bool is_long = is_toml_ && text_.starts_with(std::string(3, text_[0]));
      const std::string_view quote = text_.substr(0, is_long ? 3 : 1);
      for (end = quote.size(); end < text_.size() && !text_.substr(end).starts_with(quote); ++end) {
        if (text_[end] == '\n' && !is_long) return {};
        if (text_[end] == '\\' && quote[0] == '"') ++end;
      }
      if (end >= text_.size()) return {};
      end += quote.size();
    } else {
      while (IsAsciiWord(text_.substr(end, 1), also)) ++end;
    }
    const std::string_view word = text_.substr(0, end);
    SkipTo(end);
    return word;
  }

  bool CopyKey() {
    do {
      const std::string_view key = TakeWord("_-");
      keys_.emplace_back(Unquoted(key));
      if (key.empty() || IsKeyPathTooLong(keys_)) return false;
      view_ += Shown(key, Scrubbed(Unquoted(key), {}));
    } while (is_toml_ && CopyMark('.'));
    return true;
  }

  bool CopyMember(size_t depth) {
    const size_t outer = keys_.size();
    const bool is_sound = CopyKey() && CopyMark(is_toml_ ? '=' : ':') && CopyValue(depth);
    keys_.resize(outer);
    return is_sound;
  }

  bool CopyValue(size_t depth) {
    const bool is_list = CopyMark('[');
    if (is_list || CopyMark('{')) {
      const char closing = is_list ? ']' : '}';
      do {
        if (CopyMark(closing)) return true;
      } while (depth < kMaxDepth && (is_list ? CopyValue(depth + 1) : CopyMember(depth + 1)) &&
               (CopyMark(',') || text_.starts_with(closing)));
      return false;
    }
    const std::string_view word = TakeWord("_-+.:");
    const std::string_view inside = Unquoted(word);
    const bool is_literal =
        Contains(Split("true false null", ' '), word) ||
        (!word.empty() && word.find_first_not_of("0123456789_-+.:eETZ") == kNowhere);
    if (inside == word && !is_literal) return false;
    // A string of several lines is left out whole.
    const bool is_long = word.size() > 2 && inside != word && word[1] == word[0];
    view_ += is_long ? "\"\"" : Shown(word, ShownSetting(keys_, inside, options_));
    return true;
  }

  // Keeps the quotes of `word`, and adds some where a bare word has changed.
  static std::string Shown(std::string_view word, std::string inside) {
    if (inside == Unquoted(word)) return std::string(word);
    while (inside.ends_with('\\')) inside.pop_back();
    const char quote = word[0] == '\'' ? '\'' : '"';
    return Cat(quote, inside, quote);
  }

  bool CopyTables() {
    for (CopySpace(); !text_.empty(); CopySpace()) {
      if (CopyMark('[')) {
        keys_.clear();
        const bool is_double = CopyMark('[');
        if (!CopyKey() || !CopyMark(']') || (is_double && !CopyMark(']'))) return false;
      } else if (!CopyMember(0)) {
        return false;
      }
    }
    return true;
  }

  std::string_view text_;
  const bool is_toml_;
  const ViewOptions& options_;
  Strings keys_;
  std::string view_;
};

}  // namespace

View ViewJsonOrToml(std::string_view text, bool is_toml, const ViewOptions& options) {
  return TokenCopier(text, is_toml, options).Copy();
}

}  // namespace safehouse::views
