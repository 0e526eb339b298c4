#include "sandbox/warden/history/coverage.h"

#include <array>
#include <climits>

#include "lib/base/files.h"
#include "lib/base/git_formats.h"
#include "lib/base/paths.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "lib/tree/bytes.h"
#include "lib/tree/tree.h"

namespace safehouse {
namespace {

constexpr size_t kMaxRememberedFolders = 5000;

constexpr auto kCacheNames = std::to_array<std::string_view>(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".parcel-cache", ".turbo",
     ".zig-cache", ".gradle", ".dart_tool", ".next", ".nuxt", ".svelte-kit", ".tox", ".nox"});
// If a session makes a folder of one of these names, it is installing packages.
constexpr auto kDependencyNames = std::to_array<std::string_view>({"node_modules", ".venv"});
constexpr auto kOutputNames =
    std::to_array<std::string_view>({"build", "_build", "out", "target", "venv", "env"});
constexpr auto kToolMarks = std::to_array<std::string_view>(
    {"CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg", ".package-lock.json", ".modules.yaml",
     ".yarn-integrity", ".yarn-state.yml", ".bin"});

}  // namespace

Coverage::Coverage(const v1::WardenSetup& setup, const v1::Policy& policy)
    : roots_(setup.undo_roots().begin(), setup.undo_roots().end()), worktree_(policy.workdir()) {
  if (std::ranges::none_of(roots_, [&](auto& root) { return IsWithin(policy.home(), root); }))
    return;
  for (const v1::FileRule& rule : policy.files()) {
    if (Allows(rule, v1::ACCESS_WRITE) && rule.layer() < layer::kWorkdir &&
        IsBuiltIn(rule.origin()) && rule.pattern().empty() &&
        IsStrictlyWithin(rule.path(), policy.home()) && !IsWithin(policy.workdir(), rule.path()) &&
        !Contains(policy.git_directories(), rule.path())) {
      tool_state_.push_back(rule.path());
    }
  }
}

Coverage::Verdict Coverage::Classify(std::string_view path, bool is_folder) {
  const auto holds_it = [&](const std::string& folder) { return IsWithin(path, folder); };
  const auto root = std::ranges::find_if(roots_, holds_it);
  if (root == roots_.end()) return {};
  std::call_once(index_opened_, [&] {
    while (worktree_.size() > 1 && FileType(JoinPath(worktree_, ".git")) == 0)
      worktree_ = std::string(ParentOf(worktree_));
    const std::string dot_git = JoinPath(worktree_, ".git");
    const std::string pointer = ReadFile(dot_git, PATH_MAX).value_or("");
    const std::string directory =
        pointer.empty() ? dot_git : NormalizePath(GitPointerIn(pointer), worktree_);
    index_ = OpenRegularAt(AT_FDCWD, JoinPath(directory, "index")).value_or(UniqueFd());
  });
  if (const auto state = std::ranges::find_if(tool_state_, holds_it); state != tool_state_.end()) {
    return {true, *state, v1::HistoryChange::CACHE};
  }
  for (size_t end = root->size(); end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    const std::string_view folder = path.substr(0, end);
    const std::string_view name = BaseName(folder);
    // A branch may have any name.
    if (name == ".git" || root->ends_with(".git") || (end == path.size() && !is_folder)) break;
    if (Contains(kCacheNames, name) && IsMadeByTool(folder, path))
      return {true, folder, v1::HistoryChange::CACHE};
    if ((Contains(kDependencyNames, name) || Contains(kOutputNames, name)) &&
        IsMadeByTool(folder, path)) {
      return {true, folder, v1::HistoryChange::LEFT_OUT};
    }
  }
  return {true};
}

// The first answer stands, since deleting the folder takes its mark away before the rest.
bool Coverage::IsMadeByTool(std::string_view folder, std::string_view path) {
  const std::lock_guard lock(mutex_);
  auto known = made_by_tool_.find(folder);
  if (known == made_by_tool_.end()) {
    if (made_by_tool_.size() >= kMaxRememberedFolders) made_by_tool_.clear();
    const bool is_made_by_tool = Contains(kCacheNames, BaseName(folder)) ? true
                                 : FileType(std::string(folder)) == 0
                                     ? Contains(kDependencyNames, BaseName(folder))
                                     : std::ranges::any_of(kToolMarks, [&](auto mark) {
                                         return FileType(JoinPath(folder, mark)) != 0;
                                       });
    known = made_by_tool_.emplace(folder, is_made_by_tool && !HasTrackedFiles(folder)).first;
  }
  if (!known->second && ParentOf(path) == folder && Contains(kToolMarks, BaseName(path))) {
    known->second = !HasTrackedFiles(folder);
  }
  return known->second;
}

// An entry of git's index has its path just after that path's length. Looking for that needs no
// parser, though it misses the paths that version 4 of the format shortens.
bool Coverage::HasTrackedFiles(std::string_view folder) const {
  if (!index_ || !IsStrictlyWithin(folder, worktree_)) return false;
  constexpr size_t kChunk = size_t{1} << 18;
  const std::string wanted = Cat(RelativeTo(folder, worktree_), "/");
  for (uint64_t offset = 0;; offset += kChunk) {
    const std::string bytes = ReadAt(index_.get(), offset, kChunk + PATH_MAX).value_or("");
    for (size_t at = 1; (at = bytes.find(wanted, at + 1)) != std::string::npos;) {
      const size_t length =
          (static_cast<uint8_t>(bytes[at - 2]) & 0xFU) << 8U | static_cast<uint8_t>(bytes[at - 1]);
      if (bytes.find('\0', at) == at + length) return true;
    }
    if (bytes.size() <= kChunk) return false;
  }
}

void Coverage::Forget(std::string_view folder) {
  const std::lock_guard lock(mutex_);
  if (const auto known = made_by_tool_.find(folder); known != made_by_tool_.end()) {
    made_by_tool_.erase(known);
  }
}

}  // namespace safehouse
