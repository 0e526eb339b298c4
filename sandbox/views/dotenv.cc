#include <map>

#include "lib/policy/pattern.h"
#include "sandbox/views/credentials.h"
#include "sandbox/views/readers.h"

namespace safehouse::views {
namespace {

constexpr std::string_view kHarmlessWords =
    "development dev production prod staging test testing local debug info warn warning error "
    "trace verbose silent none enabled disabled auto default localhost 127.0.0.1 0.0.0.0 utc";

struct Assignment {
  bool is_exported = false;
  std::string_view name;
  std::string_view value;  // with its quotes
};

// The last line of a key that was pasted without quotes looks like `Zm9vYg=` or `AQ==`.
bool IsEndOfBase64(const Assignment& line, bool follows_stray_line) {
  const bool is_one_case =
      ToLower(line.name) == line.name ||
      std::ranges::none_of(line.name, [](char c) { return c >= 'a' && c <= 'z'; });
  return line.value.starts_with('=') || LooksRandom(line.name) ||
         (line.value.empty() && (follows_stray_line || !is_one_case));
}

std::vector<Assignment> ReadAssignments(std::string_view text) {
  std::vector<Assignment> assignments;
  bool follows_stray_line = false;
  while (!text.empty()) {
    std::string_view statement = Trim(TakeStatement(text));
    // Whatever a shell's here-document holds is a value, however it looks.
    if (!statement.starts_with('#') && statement.find("<<") != kNowhere &&
        statement.find("$(") != kNowhere) {
      break;
    }
    Assignment line{statement.starts_with("export ")};
    if (line.is_exported) statement.remove_prefix(7);
    const size_t equals = statement.find('=');
    line.name = Trim(statement.substr(0, equals));
    line.value = WithoutComment(statement.substr(equals + 1), "#");
    // Programs differ on whether `#` in the middle of a word starts a comment.
    const size_t end =
        static_cast<size_t>(line.value.data() + line.value.size() - statement.data());
    if (!line.value.empty() && end < statement.size() && statement[end] == '#') {
      line.value = statement.substr(end - line.value.size(), line.value.size() + 1);
    }
    const bool is_understood = equals != kNowhere && IsAsciiWord(line.name, "_.-") &&
                               !IsEndOfBase64(line, follows_stray_line);
    if (is_understood) assignments.push_back(line);
    follows_stray_line = !is_understood && !statement.empty() && !statement.starts_with('#');
  }
  return assignments;
}

bool IsLoopbackUrl(std::string_view value) {
  const size_t scheme = value.find("://");
  if (scheme == kNowhere || !IsAsciiWord(value.substr(0, scheme), "+")) return false;
  const std::vector<std::string_view> parts = Split(value.substr(scheme + 3), '/');
  const size_t colon = parts[0].rfind(':');
  const bool has_port = colon != kNowhere && ParseInteger(parts[0].substr(colon + 1));
  return Contains(Split("localhost 127.0.0.1 [::1] 0.0.0.0", ' '),
                  has_port ? parts[0].substr(0, colon) : parts[0]) &&
         std::all_of(parts.begin() + 1, parts.end(), [](std::string_view name) {
           // Such as /api/v1 or /app_dev. A longer name, or one with more digits, may be a token.
           return name.empty() ||
                  (name.size() < 16 && IsAsciiWord(name, "_-.") && ToLower(name) == name &&
                   std::ranges::count_if(name, [](char c) { return c >= '0' && c <= '9'; }) < 3);
         });
}

bool IsHarmless(std::string_view name, std::string_view value) {
  if (IsSwitch(name, value)) return true;
  const bool is_address = HasWord(name, "url uri host origin endpoint") && !HasWord(name, "secret");
  if (IsLoopbackUrl(value)) return is_address || !NamesCredential(name);
  const auto number = ParseInteger(value);
  if (number && *number >= 0 && *number <= 65535 && HasWord(name, "port")) return true;
  if (NamesCredential(name)) return false;
  return Contains(Split(kHarmlessWords, ' '), ToLower(value)) ||
         (number && value.size() <= 6 &&
          HasWord(name, "timeout ttl size limit max min count retries workers threads interval"));
}

}  // namespace

View ViewDotenv(std::string_view text, const ViewOptions& options) {
  const Strings examples =
      Mapped(options.examples, [](const auto& example) { return Join(SplitLines(example), "\n"); });
  // One value for each name, or a session could commit many guesses and see which is right.
  std::map<std::string_view, std::string_view> committed;
  for (const std::string& example : examples) {
    for (const Assignment& line : ReadAssignments(example)) {
      committed.emplace(line.name, Unquoted(line.value));
    }
  }
  std::string view;
  for (const Assignment& line : ReadAssignments(text)) {
    const std::string_view value = Unquoted(line.value);
    const auto example = committed.find(line.name);
    const bool is_kept = IsHarmless(line.name, value) ||
                         (example != committed.end() && example->second == value) ||
                         std::ranges::any_of(options.reveal, [&](const std::string& pattern) {
                           return MatchesName(pattern, line.name);
                         });
    std::string shown = PlaceholderFor(line.name, options);
    // By the name alone, so that it says nothing of the value. Programs check that a URL is one.
    const char* filler =
        HasWord(line.name, "url uri") ? "https://redacted.invalid" : "redacted-by-safehouse";
    if (shown.empty()) shown = is_kept ? line.value : filler;
    view += Cat(line.is_exported ? "export " : "", line.name, "=", shown, "\n");
  }
  return view;
}

}  // namespace safehouse::views
