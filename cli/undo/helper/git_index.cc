#include "cli/undo/helper/git_index.h"

#include <set>

#include "cli/changes/helper/git/library.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"

namespace safehouse::undo {
namespace {

using Index = copy::GitPointer<git_index>;
using Entries = std::map<std::pair<std::string, int>, const git_index_entry*>;  // by path and stage

// libgit2 reads and writes an index only as a file.
class ScratchIndex {
 public:
  ScratchIndex() {
    if (mkdtemp(folder_.data()) == nullptr) folder_.clear();
  }
  ScratchIndex(const ScratchIndex&) = delete;
  ScratchIndex& operator=(const ScratchIndex&) = delete;
  ~ScratchIndex() {
    if (!folder_.empty()) (void)RemoveTree(folder_);
  }

  std::string path() const { return JoinPath(folder_, "index"); }

  Result<Index> Load(std::string_view bytes) const {
    if (folder_.empty()) return Fail("there is no temporary folder");
    const UniqueFd file = TRY(OpenFile(path(), O_WRONLY | O_CREAT | O_TRUNC));
    TRY(WriteAll(file.get(), bytes));
    return copy::MakeGit(git_index_open, git_index_free, "read an index", path().c_str());
  }

 private:
  std::string folder_ = "/tmp/safehouse-index-XXXXXX";
};

Entries EntriesOf(const Index& index) {
  Entries entries;
  for (size_t i = 0; i < git_index_entrycount(index.get()); ++i) {
    const git_index_entry* entry = git_index_get_byindex(index.get(), i);
    entries[{entry->path, git_index_entry_stage(entry)}] = entry;
  }
  return entries;
}

// Empty for an entry that is missing.
std::string MeaningOf(const Entries& entries, const Entries::key_type& key) {
  const auto found = entries.find(key);
  if (found == entries.end()) return "";
  const git_index_entry& entry = *found->second;
  return Cat(entry.mode, " ", copy::HexOf(entry.id), " ", entry.flags & GIT_INDEX_ENTRY_VALID, " ",
             entry.flags_extended & GIT_INDEX_ENTRY_EXTENDED_FLAGS);
}

std::set<Entries::key_type> Differences(const Entries& first, const Entries& second) {
  std::set<Entries::key_type> keys;
  for (const Entries* side : {&first, &second}) {
    for (const auto& [key, entry] : *side) {
      if (MeaningOf(first, key) != MeaningOf(second, key)) keys.insert(key);
    }
  }
  return keys;
}

Result<std::string> Merge(std::string_view base, std::string_view ours, std::string_view theirs) {
  const ScratchIndex scratch;
  const Index base_index = TRY(scratch.Load(base));
  const Index their_index = TRY(scratch.Load(theirs));
  const Index our_index = TRY(scratch.Load(ours));
  const Entries base_entries = EntriesOf(base_index);
  const Entries their_entries = EntriesOf(their_index);
  const auto our_changes = Differences(base_entries, EntriesOf(our_index));
  if (our_changes.empty()) return std::string(theirs);
  const auto still_apart = Differences(their_entries, EntriesOf(our_index));
  for (const auto& key : Differences(base_entries, their_entries)) {
    if (!still_apart.contains(key)) continue;
    if (our_changes.contains(key)) return Fail("both changed an entry");
    const auto wanted = their_entries.find(key);
    TRY(copy::CheckGit(wanted == their_entries.end()
                           ? git_index_remove(our_index.get(), key.first.c_str(), key.second)
                           : git_index_add(our_index.get(), wanted->second),
                       "merge an index"));
  }
  TRY(copy::CheckGit(git_index_write(our_index.get()), "write an index"));
  return ReadFile(scratch.path(), 1024 * kMebibyte);
}

}  // namespace

bool IsGitIndex(const History& history, const std::string& path) {
  const auto in_git = history.PathInGit(path);
  return in_git && BaseName(*in_git) == "index" && in_git->find("refs/") == std::string_view::npos;
}

bool HaveSameEntries(std::string_view first, std::string_view second) {
  const ScratchIndex scratch;
  const Result<Index> one = scratch.Load(first);
  const Result<Index> other = scratch.Load(second);
  return one && other && Differences(EntriesOf(*one), EntriesOf(*other)).empty();
}

std::optional<std::string> MergeIndexes(std::string_view base, std::string_view ours,
                                        std::string_view theirs) {
  Result<std::string> merged = Merge(base, ours, theirs);
  return merged ? std::optional(std::move(*merged)) : std::nullopt;
}

}  // namespace safehouse::undo
