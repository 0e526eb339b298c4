#include "lib/policy/sbpl/syntax.h"

#include "lib/base/files.h"
#include "lib/base/quoting.h"
#include "lib/base/strings.h"

namespace safehouse::seatbelt {
namespace {

constexpr size_t kMaxTextBytes = 4 * kMebibyte;
constexpr int kMaxListDepth = 64;

// Apple's reader is known to take strings of 512 bytes, and to fail on 1,023.
constexpr size_t kMaxQuotedBytes = 500;

constexpr std::string_view kSpace = " \t\r\n\f";

bool IsSymbolByte(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
         (byte >= '0' && byte <= '9') ||
         std::string_view("-_*+./<=>!?:%&#").find(byte) != std::string_view::npos;
}

class FormReader {
 public:
  FormReader(std::string_view text, std::string_view source) : rest_(text), source_(source) {}

  Result<Forms> ReadToEnd() {
    Forms forms;
    while (TRY(SkipToForm())) forms.push_back(TRY(ReadForm(0)));
    return forms;
  }

 private:
  std::string_view Take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    line_ += static_cast<uint32_t>(std::count(taken.begin(), taken.end(), '\n'));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  // False at the end of the text.
  Result<bool> SkipToForm() {
    for (;;) {
      Take(rest_.find_first_not_of(kSpace));
      if (rest_.starts_with(';')) {
        // A lone carriage return ends a comment too, or it would hide every rule after it.
        Take(rest_.find_first_of("\r\n"));
      } else if (rest_.starts_with("#|")) {
        const size_t end = rest_.find("|#", 2);
        if (end == std::string_view::npos) {
          return FailAt(source_, line_, "this comment never ends", "close it with |#");
        }
        Take(end + 2);
      } else {
        return !rest_.empty();
      }
    }
  }

  Result<Form> ReadForm(int depth) {
    if (rest_.starts_with('(')) return ReadList(depth);
    if (rest_.starts_with('"') || rest_.starts_with("#\"")) return ReadString();
    const auto length = static_cast<size_t>(
        std::find_if_not(rest_.begin(), rest_.end(), IsSymbolByte) - rest_.begin());
    if (length == 0) {
      return FailAt(source_, line_, Cat("unexpected `", rest_[0], "`"),
                    "check the parentheses, and put text in straight double quotes");
    }
    return Form{.kind = Form::Kind::kSymbol, .text = std::string(Take(length)), .line = line_};
  }

  Result<Form> ReadList(int depth) {
    Form list{.line = line_};
    if (depth == kMaxListDepth) {
      return FailAt(source_, line_, Cat("lists nest more than ", kMaxListDepth, " deep"),
                    "flatten the rule");
    }
    Take(1);
    while (TRY(SkipToForm())) {
      if (rest_.starts_with(')')) {
        Take(1);
        return list;
      }
      list.items.push_back(TRY(ReadForm(depth + 1)));
    }
    return FailAt(source_, list.line, "this parenthesis is never closed", "add the missing `)`");
  }

  // In #"...", a backslash is an ordinary character.
  Result<Form> ReadString() {
    Form string{.kind = Form::Kind::kString, .line = line_};
    const bool raw = rest_.starts_with('#');
    Take(raw ? 2 : 1);
    while (!rest_.empty()) {
      char byte = Take(1)[0];
      if (byte == '"') return string;
      if (byte == '\\' && !raw && !rest_.empty()) {
        byte = Take(1)[0];
        if (std::string_view("ntrxX01234567").find(byte) != std::string_view::npos) {
          return FailAt(source_, line_, Cat("the escape \\", byte, " is not supported"),
                        R"(write the character itself, or \\ for a backslash)");
        }
      }
      string.text += byte;
    }
    return FailAt(source_, string.line, "this string never ends", "add the closing quote");
  }

  std::string_view rest_;
  std::string_view source_;
  uint32_t line_ = 1;
};

Result<> AppendString(std::string_view value, std::string& out) {
  if (HasControlCharacter(value) || !IsValidUtf8(value)) {
    return Fail(Cat("Seatbelt cannot name ", Printable(value),
                    ": it holds a control character or is not UTF-8"),
                "rename it, or cover it with a `*` pattern");
  }
  Strings pieces(1);
  for (const char byte : value) {
    const bool starts_character = (static_cast<unsigned char>(byte) & 0xC0) != 0x80;
    if (starts_character && pieces.back().size() >= kMaxQuotedBytes) pieces.emplace_back();
    if (byte == '"' || byte == '\\') pieces.back() += '\\';
    pieces.back() += byte;
  }
  const std::string quoted = Cat('"', Join(pieces, "\" \""), '"');
  out += pieces.size() == 1 ? quoted : Cat("(string-append ", quoted, ")");
  return {};
}

Result<> AppendForm(const Form& form, std::string& out) {
  if (form.is_string()) return AppendString(form.text, out);
  if (form.is_symbol()) {
    if (form.text.empty() || !std::all_of(form.text.begin(), form.text.end(), IsSymbolByte)) {
      return Fail(Cat("`", form.text, "` is not a Seatbelt name"), "check its spelling");
    }
    out += form.text;
    return {};
  }
  out += '(';
  for (const Form& item : form.items) {
    if (&item != form.items.data()) out += ' ';
    TRY(AppendForm(item, out));
  }
  out += ')';
  return {};
}

}  // namespace

std::string_view Form::head() const {
  return !items.empty() && items[0].is_symbol() ? items[0].text : std::string_view();
}

Form Symbol(std::string_view name) {
  return {.kind = Form::Kind::kSymbol, .text = std::string(name)};
}

Form Text(std::string_view value) {
  return {.kind = Form::Kind::kString, .text = std::string(value)};
}

Form Call(std::string_view head, Forms arguments) {
  arguments.insert(arguments.begin(), Symbol(head));
  return {.items = std::move(arguments)};
}

Form CallWithText(std::string_view head, std::string_view value) {
  return Call(head, {Text(value)});
}

Failure FailAt(std::string_view source, uint32_t line, std::string_view cause, std::string fix) {
  return Fail(Cat(source, ":", line, ": ", cause), std::move(fix));
}

Result<Forms> ReadForms(std::string_view text, std::string_view source) {
  if (text.size() > kMaxTextBytes) {
    return Fail(Cat(source, ": larger than ", kMaxTextBytes / kMebibyte, " MiB"), "shorten it");
  }
  if (text.find('\0') != std::string_view::npos) {
    return Fail(Cat(source, ": not UTF-8 text"), "save it as UTF-8");
  }
  return FormReader(WithoutByteOrderMark(text), source).ReadToEnd();
}

Result<std::string> PrintForm(const Form& form) {
  std::string out;
  TRY(AppendForm(form, out));
  return out;
}

}  // namespace safehouse::seatbelt
