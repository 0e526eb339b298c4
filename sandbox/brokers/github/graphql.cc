#include "sandbox/brokers/github/graphql.h"

#include "lib/base/strings.h"

namespace safehouse::broker {
namespace {

using nlohmann::json;

constexpr int kDeepestGraphQl = 40;
constexpr size_t kMostTokens = 20'000;
// Each use of a variable is a copy of it.
constexpr size_t kMostVariableBytes = size_t{4} << 20;

Failure NotUnderstood() { return Fail("its GraphQL is not understood"); }

Result<Strings> Tokenize(std::string_view text) {
  Strings tokens;
  const auto is_in_word = [](char letter) { return IsAsciiWord({&letter, 1}, "_-"); };
  while (!text.empty() && tokens.size() < kMostTokens) {
    size_t size = 1;
    if (text.starts_with(R"(""")") || text[0] == '#') return NotUnderstood();
    if (text.starts_with("...")) {
      size = 3;
    } else if (text[0] == '"') {
      while (size < text.size() && text[size] != '"') size += text[size] == '\\' ? 2U : 1U;
      size = std::min(size + 1, text.size());
    } else if (is_in_word(text[0])) {
      size = static_cast<size_t>(std::ranges::find_if_not(text, is_in_word) - text.begin());
    }
    if (!Contains(std::string_view(" \t\r\n,"), text[0])) tokens.emplace_back(text.substr(0, size));
    text.remove_prefix(size);
  }
  if (!text.empty()) return NotUnderstood();
  std::ranges::reverse(tokens);
  return tokens;
}

class GraphQlParser {
 public:
  GraphQlParser(Strings tokens, const json& variables)
      : tokens_(std::move(tokens)), variables_(variables) {}

  Result<GraphQlDocument> Document() {
    GraphQlDocument document;
    while (!tokens_.empty()) {
      if (Take("fragment")) {
        const std::string name = TRY(Name());
        if (!Take("on") || !Name() || document.fragments.contains(name)) return NotUnderstood();
        document.fragments[name].children = TRY(Selections(0));
        continue;
      }
      const bool is_mutation = Take("mutation");
      if (is_mutation || Take("query")) {
        (void)Name();
        if (Take("(")) TRY(SkipVariableDefinitions());
      }
      (is_mutation ? document.mutations : document.queries)
          .push_back({.children = TRY(Selections(0))});
    }
    return document;
  }

 private:
  bool IsNext(std::string_view token) const { return !tokens_.empty() && tokens_.back() == token; }
  bool Take(std::string_view token) {
    if (!IsNext(token)) return false;
    tokens_.pop_back();
    return true;
  }
  Result<std::string> Name() {
    if (tokens_.empty() || !IsAsciiWord(tokens_.back(), "_")) return NotUnderstood();
    std::string name = std::move(tokens_.back());
    tokens_.pop_back();
    return name;
  }

  Result<> SkipVariableDefinitions() {
    for (; !Take(")"); tokens_.pop_back()) {
      if (tokens_.empty() || IsNext("(")) return NotUnderstood();
    }
    return {};
  }

  Result<json> Members(std::string_view closer, int depth) {
    json members = json::object();
    while (!Take(closer)) {
      const std::string name = TRY(Name());
      if (!Take(":") || members.contains(name)) return NotUnderstood();
      members[name] = TRY(Value(depth + 1));
    }
    return members;
  }

  Result<json> Value(int depth) {
    if (depth > kDeepestGraphQl || tokens_.empty()) return NotUnderstood();
    if (Take("{")) return Members("}", depth);
    if (Take("$")) {
      const std::string name = TRY(Name());
      json value = variables_.contains(name) ? variables_[name] : json("$");
      if ((variable_bytes_ += value.dump().size()) > kMostVariableBytes) return NotUnderstood();
      return value;
    }
    if (Take("[")) {
      json items = json::array();
      while (!Take("]")) items.push_back(TRY(Value(depth + 1)));
      return items;
    }
    json literal = json::parse(tokens_.back(), nullptr, /*allow_exceptions=*/false);
    if (literal.is_discarded()) return json(TRY(Name()));
    tokens_.pop_back();
    return literal;
  }

  Result<std::vector<Selection>> Selections(int depth) {
    if (depth > kDeepestGraphQl || !Take("{")) return NotUnderstood();
    std::vector<Selection> selections;
    while (!Take("}")) {
      Selection& selection = selections.emplace_back();
      if (!Take("...")) {
        selection.field = TRY(Name());
        if (Take(":")) selection.field = TRY(Name());
        if (Take("(")) selection.arguments = TRY(Members(")", depth));
      } else if (Take("on")) {
        TRY(Name());
      } else {
        selection.fragment = Name().value_or("");
      }
      while (Take("@")) {
        TRY(Name());
        if (Take("(")) TRY(Members(")", depth));
      }
      if (IsNext("{")) selection.children = TRY(Selections(depth + 1));
    }
    return selections;
  }

  Strings tokens_;  // the next one last
  const json& variables_;
  size_t variable_bytes_ = 0;
};

}  // namespace

Result<GraphQlDocument> ParseGraphQl(std::string_view text, const json& variables) {
  return GraphQlParser(TRY(Tokenize(text)), variables).Document();
}

}  // namespace safehouse::broker
