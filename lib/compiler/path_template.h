#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/strings.h"
#include "safehouse/v1/compile.pb.h"

namespace safehouse {

// A path as a policy file has it, split once into the part that the machine supplies, which is
// always literal, and the part that the author wrote, which may be a pattern.
struct PathTemplate {
  enum class Start { kRoot, kHome, kWorkdir, kVariable };

  // One result of brace expansion.
  struct Tail {
    std::string literal;  // appended to the start as it is
    std::string pattern;
    bool is_directory = false;
    bool is_normal = false;  // appending `literal` to a normal path gives a normal path
  };

  struct Choice {
    Start start = Start::kRoot;
    std::string variable;
    std::vector<Tail> tails;
  };

  std::vector<Choice> choices;  // `${NAME:-fallback}` has the variable, then the fallback
};

Result<PathTemplate> ParsePathTemplate(std::string_view text);

// What the choice starts with on this machine; empty if it is unset.
std::string_view StartOf(const PathTemplate::Choice& choice, const v1::CompileRequest& facts);

// Absolute and normal. Nothing if the tail needs a user id that the facts lack.
std::optional<std::string> LiteralPath(std::string_view start, const PathTemplate::Tail& tail,
                                       const v1::CompileRequest& facts);
std::string PatternOf(const PathTemplate::Tail& tail, const v1::CompileRequest& facts);

// Expands and checks one `except` pattern.
Result<Strings> ParseRelativePattern(std::string_view text);

}  // namespace safehouse
