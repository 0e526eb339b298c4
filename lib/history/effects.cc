#include "lib/history/effects.h"

#include <set>

#include "lib/base/paths.h"
#include "lib/tree/tree.h"

namespace safehouse {
namespace {

using Kind = NetChange::Kind;

// Absent if the path ends as it began. A change that is not over may have done anything.
std::optional<Kind> KindOf(const NetChange& net) {
  const Node& before = net.first->record.before().node();
  if (!net.last->after) return Exists(before) ? Kind::kChanged : Kind::kCreated;
  const Node& after = net.last->after->node();
  if (LooksSame(before, after) && (!IsFile(after) || net.last->after->digest().empty())) {
    return std::nullopt;
  }
  return !Exists(before) ? Kind::kCreated : Exists(after) ? Kind::kChanged : Kind::kDeleted;
}

bool IsOnlyAboutFolder(const NetChange& net) {
  const auto is_no_file = [](const Node& node) { return !Exists(node) || IsDirectory(node); };
  return is_no_file(net.first->record.before().node()) && net.last->after &&
         is_no_file(net.last->after->node());
}

}  // namespace

bool IsGitScratch(std::string_view path) {
  const std::string_view name = BaseName(path);
  const std::string whole = Cat("/", path);
  // A branch may have any name.
  if (whole.find("/logs/") < whole.find("/refs/")) return !whole.ends_with("/logs/refs/stash");
  if (whole.find("/refs/") != std::string::npos) return false;
  return whole.find("/objects/info/") != std::string::npos
             ? name != "alternates"
             : Contains(Split("ORIG_HEAD FETCH_HEAD COMMIT_EDITMSG AUTO_MERGE gc.log gc.pid", ' '),
                        name);
}

size_t Effects::Count(Kind kind) const {
  return static_cast<size_t>(std::ranges::count(files, kind, &NetChange::kind));
}

std::string Effects::Describe() const {
  Strings parts;
  const auto add = [&](size_t count, std::string_view noun, std::string_view verb) {
    if (count == 0) return;
    parts.push_back(
        Cat(count, noun.empty() ? "" : Cat(" ", noun, count == 1 ? "" : "s"), " ", verb));
  };
  for (const auto& [kind, verb] :
       {std::pair(Kind::kDeleted, "deleted"), std::pair(Kind::kChanged, "changed"),
        std::pair(Kind::kCreated, "created")}) {
    add(Count(kind), parts.empty() ? "file" : "", verb);
  }
  add(Count(Kind::kRenamed), "path", "renamed");
  for (const auto& [kind, verb] :
       {std::pair(Kind::kDeleted, "deleted"), std::pair(Kind::kChanged, "changed"),
        std::pair(Kind::kCreated, "created")}) {
    if (files.empty()) {
      add(static_cast<size_t>(std::ranges::count(folders, kind, &NetChange::kind)), "folder", verb);
    }
  }
  if (!git.empty()) parts.emplace_back("git's data changed");
  return Join(parts, ", ");
}

Effects SumUp(const History& history, std::span<const RecordedChange* const> changes) {
  Effects effects;
  std::map<std::string_view, NetChange> by_path;
  std::vector<NetChange> nets;
  std::set<std::string_view> gap_paths;
  for (const RecordedChange* change : changes) {
    const std::string& path = change->record.path();
    if (change->IsGap()) {
      if (gap_paths.insert(path).second) effects.gaps.push_back(change);
    } else if (change->IsMove()) {
      nets.push_back({path, change, change, Kind::kRenamed});
    } else if (change->record.kind() != v1::HistoryChange::MODE || !change->after ||
               change->after->node().mode() != change->record.before().node().mode()) {
      by_path.try_emplace(path, NetChange{path, change, change}).first->second.last = change;
    }
  }
  for (auto& [path, net] : by_path) {
    const std::optional<Kind> kind = KindOf(net);
    if (kind) nets.push_back({std::move(net.path), net.first, net.last, *kind});
  }
  std::ranges::stable_sort(nets, {}, &NetChange::path);
  for (NetChange& net : nets) {
    const bool is_folder = net.kind != Kind::kRenamed && IsOnlyAboutFolder(net);
    if (const auto in_git = history.PathInGit(net.path)) {
      if (!is_folder && !IsGitScratch(*in_git)) effects.git.push_back(std::move(net));
    } else {
      (is_folder ? effects.folders : effects.files).push_back(std::move(net));
    }
  }
  return effects;
}

}  // namespace safehouse
