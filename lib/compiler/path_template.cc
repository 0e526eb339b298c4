#include "lib/compiler/path_template.h"

#include "lib/base/paths.h"
#include "lib/base/variable_name.h"
#include "lib/policy/pattern.h"

namespace safehouse {
namespace {

// Stands for ${UID} while braces are expanded. The reader refuses control characters.
constexpr char kUidMark = '\x01';
constexpr size_t kMaxFallbacks = 4;

std::string ReplaceAll(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string_view VariableOf(const v1::CompileRequest& facts, const std::string& name) {
  const auto found = facts.variables().find(name);
  return found == facts.variables().end() ? std::string_view() : found->second;
}

std::string_view UidOf(const v1::CompileRequest& facts) {
  const std::string_view uid = VariableOf(facts, "UID");
  return uid.find_first_not_of("0123456789") == std::string_view::npos ? uid : std::string_view();
}

Result<std::string> NormalPattern(std::string_view text) {
  std::vector<std::string_view> names = PathComponents(text);
  std::erase(names, ".");
  for (const std::string_view name : names) {
    if (name == "..") return Fail("`..` cannot be part of a pattern", "name the folder itself");
    if (name != "**" && name.find("**") != std::string_view::npos) {
      return Fail("`**` must stand alone between slashes", "for any depth, write **/*.pem");
    }
  }
  // A rule covers all under its path as it is.
  while (!names.empty() && names.back() == "**") names.pop_back();
  return Join(names, "/");
}

Result<PathTemplate::Tail> ParseTail(std::string_view text) {
  PathTemplate::Tail tail;
  tail.is_directory = text.ends_with('/');
  if (const size_t star = text.find('*'); star != std::string_view::npos) {
    const size_t slash = text.rfind('/', star);
    if (slash == std::string_view::npos) {
      return Fail("a variable's value cannot be part of a pattern", "put a `/` before the `*`");
    }
    tail.pattern = TRY(NormalPattern(text.substr(slash)));
    tail.is_directory = false;
    text = text.substr(0, slash);
  }
  while (text.ends_with('/')) text.remove_suffix(1);
  tail.literal = text;
  tail.is_normal = text.find(kUidMark) == std::string_view::npos &&
                   (text.empty() || NormalizePath(text) == text);
  return tail;
}

Result<> AddChoice(PathTemplate& path, PathTemplate::Start start, std::string_view variable,
                   std::string_view rest) {
  if (rest.find("${") != std::string_view::npos) {
    return Fail("a variable may only start a path", "only ${UID} may stand anywhere");
  }
  PathTemplate::Choice choice{start, std::string(variable), {}};
  for (const std::string& text : TRY(ExpandBraces(rest))) {
    if (text != rest && text.find("/ ") != std::string::npos &&
        rest.find(", ") != std::string_view::npos) {
      return Fail("a space after a comma in braces becomes part of the name", "write {a,b}");
    }
    choice.tails.push_back(TRY(ParseTail(text)));
  }
  path.choices.push_back(std::move(choice));
  return {};
}

size_t ClosingBrace(std::string_view text) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return at;
  }
  return std::string_view::npos;
}

Result<> AddChoices(PathTemplate& path, std::string_view text) {
  using Start = PathTemplate::Start;
  if (text.starts_with('/')) return AddChoice(path, Start::kRoot, {}, text);
  if (IsWithin(text, "~")) return AddChoice(path, Start::kHome, {}, text.substr(1));
  if (IsWithin(text, ".")) return AddChoice(path, Start::kWorkdir, {}, text.substr(1));
  if (IsWithin(text, "..")) return AddChoice(path, Start::kWorkdir, {}, Cat("/", text));
  if (!text.starts_with("${")) {
    if (text.starts_with('$'))
      return Fail("a variable needs braces", "write ${NAME}/..., or ~/...");
    return Fail("a path must start with ./, ~/ or /",
                text.starts_with('~') ? "write ~/NAME for a path in your home directory"
                                      : Cat("for a path in the project, write \"./", text, "\""));
  }
  const size_t close = ClosingBrace(text);
  if (close == std::string_view::npos) return Fail("`${` has no closing brace", "write ${NAME}");
  const std::string_view inside = text.substr(2, close - 2);
  const std::string_view rest = text.substr(close + 1);
  const size_t split = inside.find(":-");
  const std::string_view name = inside.substr(0, split);
  if (!IsVariableName(name)) {
    return Fail(Cat("`", name, "` is no variable name"), "write ${NAME} or ${NAME:-fallback}");
  }
  if (path.choices.size() == kMaxFallbacks) return Fail("too many fallbacks", "use at most four");
  TRY(AddChoice(path, name == "HOME" ? Start::kHome : Start::kVariable, name, rest));
  if (split == std::string_view::npos) return {};
  return AddChoices(path, Cat(inside.substr(split + 2), rest));
}

}  // namespace

Result<PathTemplate> ParsePathTemplate(std::string_view text) {
  if (text.empty()) return Fail("a path is empty", "remove it");
  PathTemplate path;
  const Result<> parsed =
      Trim(text) == text ? AddChoices(path, ReplaceAll(std::string(text), "${UID}", {&kUidMark, 1}))
                         : Result<>(Fail("it starts or ends with a space", "remove the space"));
  TRY(Explained(parsed, '"', text, '"'));
  return path;
}

std::string_view StartOf(const PathTemplate::Choice& choice, const v1::CompileRequest& facts) {
  switch (choice.start) {
    case PathTemplate::Start::kRoot:
      return "/";
    case PathTemplate::Start::kHome:
      return facts.home();
    case PathTemplate::Start::kWorkdir:
      return facts.workdir();
    case PathTemplate::Start::kVariable:
      break;
  }
  std::string_view value = VariableOf(facts, choice.variable);
  while (value.size() > 1 && value.ends_with('/')) value.remove_suffix(1);
  return value.starts_with('/') ? value : std::string_view();
}

std::optional<std::string> LiteralPath(std::string_view start, const PathTemplate::Tail& tail,
                                       const v1::CompileRequest& facts) {
  const std::string_view uid = UidOf(facts);
  if (uid.empty() && (Contains(tail.literal, kUidMark) || Contains(tail.pattern, kUidMark))) {
    return std::nullopt;
  }
  const bool start_is_normal =
      start.find("/.") == std::string_view::npos && start.find("//") == std::string_view::npos;
  if (!tail.is_normal || !start_is_normal) {
    return NormalizePath(Cat(start, ReplaceAll(tail.literal, {&kUidMark, 1}, uid)));
  }
  return start == "/" && !tail.literal.empty() ? tail.literal : Cat(start, tail.literal);
}

std::string PatternOf(const PathTemplate::Tail& tail, const v1::CompileRequest& facts) {
  return ReplaceAll(tail.pattern, {&kUidMark, 1}, UidOf(facts));
}

Result<Strings> ParseRelativePattern(std::string_view text) {
  Strings patterns;
  for (const std::string& expanded : TRY(ExpandBraces(text))) {
    patterns.push_back(TRY(NormalPattern(expanded)));
    if (patterns.back().empty() || expanded.starts_with('/') || expanded.starts_with("~/")) {
      return Fail(Cat("\"", text, "\" does not name a part of the entry"),
                  "write it relative to the part of `path` before the first `*`");
    }
  }
  return patterns;
}

}  // namespace safehouse
