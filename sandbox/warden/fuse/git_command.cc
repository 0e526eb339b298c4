#include "sandbox/warden/fuse/git_command.h"

#include <span>

#include "lib/base/strings.h"

namespace safehouse {
namespace {

using Words = std::span<const std::string_view>;

// The value of an option that is not known here counts as a path, which errs on the safe side.
bool CommitNamesPaths(Words words) {
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (!word.starts_with('-') || word == "--" || word.starts_with("--pathspec")) return true;
    const bool value_follows =
        word.starts_with("--")
            ? Contains(Split("--message --file --author --date --trailer", ' '), word)
            : word.find_first_of("mFCctSu") == word.size() - 1 && !word.ends_with('S') &&
                  !word.ends_with('u');
    if (value_follows) ++i;
  }
  return false;
}

}  // namespace

bool GitPassesOverUnseenFiles(std::string_view command_line) {
  if (command_line.ends_with('\0')) command_line.remove_suffix(1);
  const std::vector<std::string_view> words = Split(command_line, '\0');
  size_t at = 1;
  while (at < words.size() && words[at].starts_with('-')) {
    at += words[at] == "-C" || words[at] == "-c" ? 2U : 1U;
  }
  if (at >= words.size()) return false;
  const Words rest = Words(words).subspan(at + 1);
  if (words[at] == "commit") return !CommitNamesPaths(rest);
  if (words[at] == "diff") {  // with the index, and not with a commit
    return std::all_of(rest.begin(), std::find(rest.begin(), rest.end(), "--"),
                       [](std::string_view word) { return word.starts_with('-'); });
  }
  return words[at] == "add" || words[at] == "status";
}

}  // namespace safehouse
