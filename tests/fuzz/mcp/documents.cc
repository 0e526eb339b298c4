#include "cli/mcp/helper/servers.h"
#include "lib/base/quoting.h"
#include "lib/policy/policy_entry.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse::mcp {
namespace {

Result<Value> ParseLiteral(Format format, std::string_view literal) {
  if (format == Format::kJson) return ParseJsonDocument(literal);
  return TRY(ParseTomlDocument(Cat("a=", literal))).items.at(0);
}

// Edits go by offsets, so those of each string hold that string.
void CheckOffsets(Format format, const Value& value, std::string_view text) {
  REQUIRE(value.begin <= value.end && value.end <= text.size());
  if (value.kind == Value::Kind::kText) {
    const auto again = ParseLiteral(format, text.substr(value.begin, value.end - value.begin));
    REQUIRE(again && again->text == value.text);
  }
  for (const Value& item : value.items) CheckOffsets(format, item, text);
}

// Unwrapping undoes wrapping, byte for byte.
void CheckWrapping(Format format, std::string_view text) {
  const ConfigFile file{.format = format, .tables = {Strings{"s"}, Strings{"p", "*", "s"}}};
  const auto servers = FindServers(file, text).value_or(std::vector<Server>());
  std::vector<Change> wrap;
  std::vector<Change> unwrap;
  for (size_t at = 0; at < servers.size(); ++at) {
    if (WrapperLength(servers[at].command_line) > 0) {
      (void)Rewrite(file, text, {{at, {}}});
      continue;
    }
    wrap.push_back({at, {"/bin/safehouse", "run", "--"}});
    unwrap.push_back({at, {}});
  }
  if (wrap.empty()) return;
  if (const auto wrapped = Rewrite(file, text, wrap)) {
    REQUIRE(Rewrite(file, *wrapped, unwrap).value_or("") == text);
  }
}

FUZZ_CHECK(Document) {
  for (const Format format : {Format::kJson, Format::kToml}) {
    if (bytes.size() < 1000 && IsValidUtf8(bytes)) {
      REQUIRE(ParseLiteral(format, TomlString(bytes)).value().text == bytes);
    }
    const auto document = ParseDocument(format, bytes);
    if (!document) continue;
    CheckOffsets(format, *document, bytes);
    CheckWrapping(format, bytes);
  }
}

}  // namespace
}  // namespace safehouse::mcp
