#include "lib/policy/policy_entry.h"

#include "lib/base/paths.h"
#include "lib/base/quoting.h"

namespace safehouse {

Result<std::string> PolicyEntryFor(std::string_view path, std::string_view home,
                                   std::string_view workdir) {
  // A workdir that contains HOME would make "./" entries of all its files.
  const bool in_project = !workdir.empty() && IsWithin(path, workdir) && !IsWithin(home, workdir);
  const std::string entry =
      in_project ? Cat("./", RelativeTo(path, workdir)) : AbbreviateHome(path, home);
  if (Printable(entry) != entry || entry.find_first_of("*{}") != std::string::npos ||
      entry.ends_with(' ')) {
    return Fail(Cat("a policy file cannot name ", entry, " literally"),
                "grant the folder above it, or pass it to `run` with --add-dirs or --add-dirs-ro");
  }
  return entry;
}

// JSON's own escapes for characters past U+FFFF are not TOML, so those stay as they are.
std::string TomlString(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      literal += Cat("\\u00", ToHex({&c, 1}));
      continue;
    }
    if (c == '"' || c == '\\') literal += '\\';
    literal += c;
  }
  return literal + '"';
}

}  // namespace safehouse
