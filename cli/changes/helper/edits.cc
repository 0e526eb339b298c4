#include "cli/changes/helper/edits.h"

namespace safehouse::copy {
namespace {

Result<> KeepOccupiedDirectories(ProjectView& project, std::vector<Edit>& edits,
                                 std::vector<Conflict>& conflicts) {
  std::map<std::string, size_t> removed_from;
  std::vector<Edit> kept;
  for (auto edit = edits.rbegin(); edit != edits.rend(); ++edit) {
    const v1::CopyEdit& record = edit->record;
    if (IsDirectory(record.before()) && !IsDirectory(record.after()) &&
        TRY(project.NamesIn(record.path()))->size() != removed_from[record.path()]) {
      if (Exists(record.after())) {
        conflicts.push_back({record.path(), "a directory with other files in it is in the way"});
      }
      continue;
    }
    if (!Exists(record.after())) ++removed_from[DirectoryPart(record.path())];
    kept.push_back(std::move(*edit));
  }
  edits.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
  return {};
}

Result<> DropOrphans(ProjectView& project, std::vector<Edit>& edits,
                     std::vector<Conflict>& conflicts) {
  std::map<std::string, bool> will_be_directory{{"", true}};
  std::vector<Edit> kept;
  for (Edit& edit : edits) {
    const v1::CopyEdit& record = edit.record;
    const std::string parent = DirectoryPart(record.path());
    if (!will_be_directory.contains(parent)) {
      will_be_directory[parent] = IsDirectory(TRY(project.Inspect(parent)));
    }
    if (Exists(record.after()) && !will_be_directory[parent]) {
      conflicts.push_back({record.path(), Cat(parent, " is no directory in the project")});
      continue;
    }
    will_be_directory[record.path()] = IsDirectory(record.after());
    kept.push_back(std::move(edit));
  }
  edits = std::move(kept);
  return {};
}

}  // namespace

Result<const std::set<std::string>*> ProjectView::NamesIn(const std::string& directory) {
  const auto [listing, is_new] = listings_.try_emplace(directory);
  if (is_new && (directory.empty() || IsDirectory(TRY(Inspect(directory))))) {
    for (DirectoryEntry& entry : TRY(project_.List(directory))) {
      listing->second.insert(std::move(entry.name));
    }
  }
  return &listing->second;
}

Result<Node> ProjectView::Inspect(const std::string& path) {
  const std::string parent = DirectoryPart(path);
  if (!TRY(NamesIn(parent))->contains(NamePart(path))) return Node();
  const UniqueFd directory = TRY(project_.OpenDirectory(parent));
  return InspectAt(directory.get(), NamePart(path));
}

Result<> ReconcileDirectories(ProjectView& project, std::vector<Edit>& edits,
                              std::vector<Conflict>& conflicts) {
  TRY(KeepOccupiedDirectories(project, edits, conflicts));
  return DropOrphans(project, edits, conflicts);
}

}  // namespace safehouse::copy
