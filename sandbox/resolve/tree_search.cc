#include "sandbox/resolve/tree_search.h"

#include <dirent.h>

#include <array>
#include <memory>
#include <set>

#include "lib/base/files.h"
#include "lib/policy/pattern.h"
#include "lib/policy/rules.h"

namespace safehouse {

TreeSearch::TreeSearch(std::vector<const v1::FileRule*> rules, const Redirects& redirects,
                       Visitor visitor)
    : rules_(std::move(rules)), redirects_(redirects), visitor_(std::move(visitor)) {
  index_.Reserve(rules_.size());
  for (const v1::FileRule* rule : rules_) {
    index_.Add(*rule);
    const std::string_view target = rule->pattern().empty() ? rule->path() : rule->pattern();
    const std::string_view name = BaseName(target);
    const std::string_view folder = BaseName(ParentOf(target));
    // Only a name that is nothing but a wildcard needs its folder to tell it from others.
    endings_.emplace_back(name == "*" && !folder.empty() ? folder : "*", name);
  }
  std::sort(endings_.begin(), endings_.end());
  endings_.erase(std::unique(endings_.begin(), endings_.end()), endings_.end());
}

void TreeSearch::AddRuleRoots() {
  std::set<std::string_view> roots;
  for (const v1::FileRule* rule : rules_) roots.insert(rule->path());
  for (const std::string_view root : roots) {
    // The search from an outer root gets here by itself.
    const bool nested = std::any_of(roots.begin(), roots.end(), [&](std::string_view outer) {
      return IsStrictlyWithin(root, outer);
    });
    if (!nested) AddRoot(std::string(root));
  }
}

bool TreeSearch::CouldMatch(std::string_view directory, std::string_view name) const {
  return std::any_of(endings_.begin(), endings_.end(), [&](const Ending& ending) {
    // This runs for every name in the project, and its ends rule out nearly all.
    const auto& [folder, pattern] = ending;
    return !pattern.empty() && (pattern.front() == '*' || pattern.front() == name.front()) &&
           (pattern.back() == '*' || pattern.back() == name.back()) && MatchesName(pattern, name) &&
           MatchesName(folder, BaseName(directory));
  });
}

void TreeSearch::StopLookingFor(const v1::FileRule& rule) {
  std::erase(endings_, Ending("*", BaseName(rule.pattern())));
}

void TreeSearch::Consider(const std::string& path, mode_t type) {
  Judge(path, type, !index_.Matching(path).empty());
}

void TreeSearch::Abandon(std::string_view folder) {
  std::erase_if(queue_, [&](const Pending& next) { return IsWithin(next.directory, folder); });
}

void TreeSearch::Judge(const std::string& path, mode_t type, bool matched) {
  const bool take_all = matched && visitor_.on_match(path, type);
  const auto leads_on = [&](const v1::FileRule* rule) {
    return rule->path() == path ? !rule->pattern().empty() : MayStartBelow(*rule, path);
  };
  if (type == S_IFDIR && (take_all || std::any_of(rules_.begin(), rules_.end(), leads_on))) {
    queue_.push_back({path, take_all, false});
  }
}

bool TreeSearch::List(const Pending& pending, size_t& entries_left) {
  if (visitor_.on_directory && !visitor_.on_directory(pending.directory)) return true;
  const std::string host = HostPath(redirects_, pending.directory);
  const bool too_deep = std::max(host.size(), pending.directory.size()) > kLongestFolderPath;
  auto opened = too_deep ? FailWithCode(ENAMETOOLONG, "cannot list")
                         : OpenFile(host, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opened ? fdopendir(opened->get()) : nullptr,
                                                   closedir);
  if (!stream) {
    const bool is_gone =
        !opened && Contains(std::array{ENOENT, ENOTDIR, ELOOP}, opened.error().system_code);
    if (!is_gone && visitor_.on_forbidden) visitor_.on_forbidden(pending.directory);
    return true;
  }
  const int fd = opened->Release();
  while (const dirent* entry = readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    if (entries_left == 0 && !pending.is_root) return false;
    if (entries_left > 0) --entries_left;
    const mode_t type = entry->d_type == DT_UNKNOWN ? FileType(entry->d_name, fd)
                                                    : static_cast<mode_t>(DTTOIF(entry->d_type));
    if (pending.matched || CouldMatch(pending.directory, name)) {
      Consider(JoinPath(pending.directory, name), type);
    } else if (type == S_IFDIR) {
      Judge(JoinPath(pending.directory, name), type, false);
    }
  }
  return true;
}

bool TreeSearch::Run(SearchBudget budget) {
  for (; !queue_.empty() && budget.directories > 0; --budget.directories) {
    const Pending next = std::move(queue_.front());
    queue_.pop_front();
    if (!List(next, budget.entries)) return false;
  }
  return queue_.empty();
}

}  // namespace safehouse
