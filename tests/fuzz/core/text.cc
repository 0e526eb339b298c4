#include <nlohmann/json.hpp>

#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/base/percent.h"
#include "lib/base/quoting.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

// What a shell makes of one word, for the three forms of quoting that we write.
std::string ReadShellWord(std::string_view word) {
  std::string text;
  const bool has_escapes = word.starts_with("$'");
  bool quoted = false;
  for (size_t at = has_escapes ? 1 : 0; at < word.size(); ++at) {
    if (word[at] == '\'') {
      quoted = !quoted;
    } else if (word[at] != '\\' || (quoted && !has_escapes)) {
      REQUIRE(quoted || !Contains(std::string_view(" \"$`;&|<>()*?[]{}~#!^"), word[at]));
      text += word[at];
    } else if (word[++at] == 'x') {
      text += static_cast<char>(std::stoi(std::string(word.substr(at + 1, 2)), nullptr, 16));
      at += 2;
    } else {
      text += word[at];
    }
  }
  REQUIRE(!quoted);
  return text;
}

FUZZ_CHECK(Quoting) {
  const std::string quoted = ShellQuote(bytes);
  REQUIRE(IsValidUtf8(quoted) && !HasControlCharacter(quoted));
  REQUIRE(ReadShellWord(quoted) == bytes);
  const auto decoded = nlohmann::json::parse(JsonString(bytes)).get<std::string>();
  REQUIRE((decoded == bytes) == IsValidUtf8(bytes));
}

FUZZ_CHECK(PercentEscapes) {
  const std::string encoded = PercentEncoded(bytes);
  REQUIRE(!HasControlCharacter(encoded) && PercentDecoded(encoded) == bytes);
  REQUIRE(PercentDecoded(bytes).size() <= bytes.size());
}

FUZZ_CHECK(Paths) {
  const std::string path = NormalizePath(bytes, "/h/p");
  REQUIRE(path.starts_with('/') && NormalizePath(path) == path);
  REQUIRE(!Contains(PathComponents(path), ".."));
  REQUIRE(JoinPath(ParentOf(path), BaseName(path)) == path);
  REQUIRE(ExpandHome(AbbreviateHome(path, "/h"), "/h") == path);
}

}  // namespace
}  // namespace safehouse
