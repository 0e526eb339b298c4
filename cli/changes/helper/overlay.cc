#include "cli/changes/helper/overlay.h"

#include <unordered_map>
#include <unordered_set>

#include "lib/tree/system.h"

namespace safehouse::copy {
namespace {

// Fewer are copied in a moment, and a copy has none of an overlay's limits.
constexpr size_t kLeastCarriedFiles = 1000;

// By name, since other ignored trees, such as build output and databases, are written in place,
// and that shows through a hard link.
bool IsDependencyTree(const Folder& folder) {
  static const auto kEndings =
      Split("/node_modules /bower_components /site-packages /vendor /vendor/bundle", ' ');
  if (!folder.is_ignored || folder.is_git) return false;
  const std::string path = "/" + folder.path;
  return std::ranges::any_of(kEndings,
                             [&](std::string_view ending) { return path.ends_with(ending); });
}

// Other hidden folders, such as .cache and .vite, are tools' scratch space.
bool HoldsPackages(const std::string& name) {
  return !name.starts_with('.') || Contains(Split(".pnpm .bun .deno .store", ' '), name);
}

enum class Cover {
  kNone,    // the upper layer has nothing there
  kPartly,  // the two directories are merged
  kWholly,
};

// Adds the paths that the upper layer has in a merged directory to `covered`.
Result<Cover> CoverOf(const Tree& upper, const std::string& path,
                      std::unordered_set<std::string>& covered) {
  const Result<UniqueFd> directory = upper.OpenDirectory(path);
  if (!directory && IsAbsence(directory.error())) return Cover::kWholly;
  const auto names = directory ? ListAt(directory->get()) : Failure(directory.error());
  // The scan names a directory that cannot be entered, and takes nothing in it for gone.
  if (!names && names.error().system_code == EACCES) return Cover::kNone;
  if (!names) return Failure(names.error());
  if (!path.empty() && TRY(IsOpaque(directory->get()))) return Cover::kWholly;
  for (const DirectoryEntry& entry : *names) covered.insert(ChildPath(path, entry.name));
  return Cover::kPartly;
}

}  // namespace

bool ChooseCarried(Survey& survey) {
  std::vector<Folder>& folders = survey.folders;
  std::vector<size_t> files(folders.size());
  // Commits are read from a repository's files, so those must be in the copy's own tree.
  std::vector<bool> holds_git(folders.size());
  for (size_t i = folders.size() - 1; i > 0; --i) {
    const Folder& folder = folders[i];
    files[i] += folder.files.size();
    files[folder.parent] += files[i];
    const auto is_git = [](const DirectoryEntry& file) { return file.name == ".git"; };
    if (holds_git[i] || folder.is_git || std::ranges::any_of(folder.files, is_git)) {
      holds_git[i] = holds_git[folder.parent] = true;
    }
  }
  for (size_t i = 1; i < folders.size(); ++i) {
    Folder& folder = folders[i];
    const Folder& parent = folders[folder.parent];
    folder.is_carried =
        Exists(folder.node) &&
        (parent.is_carried || (files[folder.parent] >= kLeastCarriedFiles && !holds_git[i] &&
                               IsDependencyTree(parent) && HoldsPackages(NamePart(folder.path))));
  }
  for (size_t i = folders.size() - 1; i > 0; --i) {
    Folder& parent = folders[folders[i].parent];
    if (folders[i].is_carried || folders[i].holds_carried)
      parent.holds_carried = !parent.is_carried;
  }
  return folders[0].holds_carried;
}

Result<> UnpackCovered(const Tree& upper, v1::CopyBaseline& baseline) {
  std::unordered_set<std::string> covered;
  std::unordered_map<std::string, Cover> covers;  // but for kNone, which nearly all are
  for (v1::CopyCarriedFolder& folder : *baseline.mutable_carried()) {
    const std::string& path = folder.path();
    const auto above = covers.find(DirectoryPart(path));
    Cover cover = above == covers.end() ? Cover::kNone : above->second;
    if (path.empty() || cover == Cover::kPartly) {
      cover = path.empty() || covered.contains(path) ? TRY(CoverOf(upper, path, covered))
                                                     : Cover::kNone;
    }
    if (cover == Cover::kNone) continue;
    covers[path] = cover;
    v1::CopyBaseline packed;
    if (!packed.ParseFromString(folder.entries())) {
      return Fail(Cat("the starting state of ", path, " is damaged"),
                  Cat("take what you need from ", upper.path(), ", then discard the copy"));
    }
    v1::CopyBaseline showing;
    for (v1::CopyEntry& entry : *packed.mutable_entries()) {
      const bool is_covered = cover == Cover::kWholly || covered.contains(entry.path());
      *(is_covered ? baseline : showing).add_entries() = std::move(entry);
    }
    folder.set_entries(showing.SerializeAsString());
  }
  return {};
}

}  // namespace safehouse::copy
