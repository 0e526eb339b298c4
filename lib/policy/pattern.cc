#include "lib/policy/pattern.h"

namespace safehouse {
namespace {

constexpr size_t kMaxExpansions = 256;
constexpr size_t kMaxBraceGroups = 64;

std::string_view TakeComponent(std::string_view& path) {
  const size_t slash = path.find('/');
  const std::string_view component = path.substr(0, slash);
  path = slash == std::string_view::npos ? std::string_view() : path.substr(slash + 1);
  return component;
}

// Backtracks only to the latest `**`, so the cost is at most the product of the lengths.
bool MatchComponents(std::string_view pattern, std::string_view path, bool may_stop_early) {
  bool can_retry = false;
  std::string_view retry_pattern;
  std::string_view retry_path;
  for (;;) {
    if (pattern.empty() && (path.empty() || may_stop_early)) return true;
    if (!pattern.empty()) {
      const std::string_view wanted = TakeComponent(pattern);
      if (wanted == "**") {
        can_retry = true;
        retry_pattern = pattern;
        retry_path = path;
        continue;
      }
      if (!path.empty() && MatchesName(wanted, TakeComponent(path))) continue;
    }
    if (!can_retry || retry_path.empty()) return false;
    TakeComponent(retry_path);
    pattern = retry_pattern;
    path = retry_path;
  }
}

Result<> ExpandInto(const std::string& text, Strings& results) {
  const size_t open = text.find_first_of("{}");
  if (open == std::string::npos) {
    if (results.size() == kMaxExpansions) {
      return Fail(Cat("braces stand for more than ", kMaxExpansions, " paths"), "use `*` instead");
    }
    results.push_back(text);
    return {};
  }
  std::vector<size_t> cuts{open};
  int depth = 0;
  for (size_t at = open; at < text.size() && text[open] == '{'; ++at) {
    depth += text[at] == '{' ? 1 : text[at] == '}' ? -1 : 0;
    if (depth == 0 || (depth == 1 && text[at] == ',')) cuts.push_back(at);
    if (depth != 0) continue;
    for (size_t i = 1; i < cuts.size(); ++i) {
      const std::string choice = text.substr(cuts[i - 1] + 1, cuts[i] - cuts[i - 1] - 1);
      TRY(ExpandInto(Cat(text.substr(0, open), choice, text.substr(at + 1)), results));
    }
    return {};
  }
  return Fail("a brace has no partner", "write {a,b}, or match a literal brace with `*`");
}

}  // namespace

bool MatchesName(std::string_view pattern, std::string_view name) {
  size_t star = std::string_view::npos;
  size_t resume = 0;
  size_t p = 0;
  for (size_t n = 0; n < name.size();) {
    if (p < pattern.size() && pattern[p] == '*') {
      star = p++;
      resume = n;
    } else if (p < pattern.size() && pattern[p] == name[n]) {
      ++p;
      ++n;
    } else if (star != std::string_view::npos) {
      p = star + 1;
      n = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

bool MatchesPath(std::string_view pattern, std::string_view path) {
  return MatchComponents(pattern, path, /*may_stop_early=*/false);
}

bool MatchesPathOrAncestor(std::string_view pattern, std::string_view path) {
  return MatchComponents(pattern, path, /*may_stop_early=*/true);
}

bool MayMatchBelow(std::string_view pattern, std::string_view directory) {
  while (!pattern.empty()) {
    const std::string_view wanted = TakeComponent(pattern);
    if (wanted == "**" || directory.empty()) return true;
    if (!MatchesName(wanted, TakeComponent(directory))) return false;
  }
  return false;
}

Result<Strings> ExpandBraces(std::string_view text) {
  if (static_cast<size_t>(std::count(text.begin(), text.end(), '{')) > kMaxBraceGroups) {
    return Fail(Cat("more than ", kMaxBraceGroups, " pairs of braces"), "split the entry");
  }
  Strings results;
  TRY(ExpandInto(std::string(text), results));
  return results;
}

}  // namespace safehouse
