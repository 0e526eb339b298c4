#include <nlohmann/json.hpp>

#include <istream>

#include "cli/mcp/helper/document.h"
#include "lib/base/strings.h"

namespace safehouse::mcp {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kJsonSpace = " \t\r\n";
// Each takes some fifty times the room of its shortest text.
constexpr size_t kMostValuesKept = 200'000;

size_t EndOfString(std::string_view text, size_t quote) {
  size_t at = quote + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2U : 1U;
  return std::min(at + 1, text.size());
}

// `at` itself if no complete comment starts there.
size_t EndOfComment(std::string_view text, size_t at) {
  if (text.substr(at, 2) == "//") return std::min(text.find('\n', at), text.size());
  if (text.substr(at, 2) != "/*") return at;
  const size_t close = text.find("*/", at + 2);
  return close == std::string_view::npos ? at : close + 2;
}

// Strict JSON with the same offsets: the mark, comments and trailing commas become spaces.
std::string AsStrictJson(std::string_view text) {
  std::string strict(text);
  const auto blank = [&](size_t from, size_t to) {
    for (; from < to; ++from) strict[from] = strict[from] == '\n' ? '\n' : ' ';
  };
  size_t at = text.size() - WithoutByteOrderMark(text).size();
  blank(0, at);
  size_t last_token = std::string::npos;
  while (at < text.size()) {
    if (const size_t end = EndOfComment(text, at); end != at) {
      blank(std::exchange(at, end), end);
      continue;
    }
    const char c = text[at];
    if (c == '/') break;  // never valid here, as the parser will say
    if ((c == '}' || c == ']') && last_token != std::string::npos && text[last_token] == ',') {
      blank(last_token, last_token + 1);
    }
    if (!Contains(kJsonSpace, c)) last_token = at;
    at = c == '"' ? EndOfString(text, at) : at + 1;
  }
  return strict;
}

// The library reports no offsets, so its input keeps count of what has been read.
struct CountingInput : std::streambuf {
  explicit CountingInput(std::string& text) {
    setg(text.data(), text.data(), text.data() + text.size());
  }
  size_t count() const { return static_cast<size_t>(gptr() - eback()); }
};

class TreeBuilder final : public nlohmann::json_sax<Json> {
 public:
  TreeBuilder(std::string& text, const std::vector<Strings>& tables)
      : text_(text), input_(text), tables_(tables), open_(1) {}

  Result<Value> Build() {
    std::istream stream(&input_);
    if (!Json::sax_parse(stream, this)) {
      const std::string_view before = text_.substr(0, input_.count());
      return Fail(Cat("line ", std::count(before.begin(), before.end(), '\n') + 1, ": ", problem_));
    }
    return std::move(open_.front().items.front());
  }

  bool null() override { return AddOther(); }
  bool boolean(bool /*value*/) override { return AddOther(); }
  bool number_integer(number_integer_t /*value*/) override { return AddOther(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return AddOther(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override {
    return AddOther();
  }
  bool binary(binary_t& /*value*/) override { return AddOther(); }
  bool string(string_t& text) override {
    Value value = Begin(Value::Kind::kText, text_.find('"', previous_end_));
    value.text = text;
    return Add(std::move(value));
  }
  bool key(string_t& name) override {
    key_ = name;
    previous_end_ = input_.count();
    return true;
  }
  bool start_object(size_t /*size*/) override { return Open(Value::Kind::kTable); }
  bool start_array(size_t /*size*/) override { return Open(Value::Kind::kArray); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }
  // The library's own message quotes the text, which may be a token.
  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& /*error*/) override {
    return false;
  }

 private:
  Value Begin(Value::Kind kind, size_t begin) {
    return {.kind = kind, .key = std::exchange(key_, {}), .begin = begin};
  }
  // `open_` holds a place for the root, the root, and then what the keys so far lead to.
  bool AgreesWith(const Strings& keys, const Value& value) const {
    for (size_t i = 0; i < keys.size() && i + 2 <= open_.size(); ++i) {
      const Value& step = i + 2 < open_.size() ? open_[i + 2] : value;
      if (keys[i] != "*" && keys[i] != step.key) return false;
    }
    return true;
  }
  bool Add(Value value) {
    value.end = previous_end_ = input_.count();
    const auto agrees = [&](const Strings& keys) { return AgreesWith(keys, value); };
    if (!tables_.empty() && std::ranges::none_of(tables_, agrees)) return true;
    if (++kept_ > kMostValuesKept) {
      problem_ = Cat("its lists of servers hold more than ", kMostValuesKept, " values");
      return false;
    }
    open_.back().items.push_back(std::move(value));
    return true;
  }
  bool AddOther() { return Add(Begin(Value::Kind::kOther, input_.count())); }
  bool Open(Value::Kind kind) {
    if (open_.size() > kMaxDepth) {
      problem_ = Cat("nested more than ", kMaxDepth, " deep");
      return false;
    }
    open_.push_back(Begin(kind, input_.count() - 1));
    previous_end_ = input_.count();
    return true;
  }
  bool Close() {
    Value value = std::move(open_.back());
    open_.pop_back();
    return Add(std::move(value));
  }

  std::string_view text_;
  CountingInput input_;
  const std::vector<Strings>& tables_;
  std::vector<Value> open_;
  std::string key_;
  std::string problem_ = "not valid JSON";
  size_t kept_ = 0;
  size_t previous_end_ = 0;
};

}  // namespace

Result<Value> ParseJsonDocument(std::string_view text, const std::vector<Strings>& tables) {
  std::string strict = AsStrictJson(text);
  if (strict.find_first_not_of(kJsonSpace) == std::string::npos) return Value{};
  return TreeBuilder(strict, tables).Build();
}

}  // namespace safehouse::mcp
