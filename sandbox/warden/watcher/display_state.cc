#include "sandbox/warden/watcher/display_state.h"

#include "lib/base/strings.h"

namespace safehouse {
namespace {

bool SetsNumberOrSwitch(std::string_view line) {
  const size_t equals = line.find('=');
  if (equals == std::string_view::npos) return false;
  const std::string_view value = Trim(line.substr(equals + 1));
  return value == "true" || value == "false" || ParseInteger(value).has_value();
}

// Each line keeps its table, since a new heading would move the lines below it.
Strings WithoutDisplayState(std::string_view text) {
  Strings kept;
  std::string_view table;
  for (const std::string_view raw : SplitLines(text)) {
    const std::string_view line = Trim(raw);
    if (line.starts_with('[')) table = line;
    const bool is_display = table == "[tui]" || table == "[tui.model_availability_nux]";
    if (line.empty() || (is_display && (line == table || SetsNumberOrSwitch(line)))) continue;
    kept.push_back(Cat(table, "\n", line));
  }
  return kept;
}

}  // namespace

bool ChangesOnlyDisplayState(std::string_view before, std::string_view after) {
  // In a string of several lines, what looks like a table may be part of a script.
  for (const std::string_view quotes : {R"(""")", "'''"}) {
    if (after.find(quotes) != std::string_view::npos) return false;
  }
  return WithoutDisplayState(before) == WithoutDisplayState(after);
}

}  // namespace safehouse
