#include "cli/changes/helper/review/review.h"
#include "lib/base/paths.h"
#include "lib/policy/risky_files.h"

namespace safehouse::copy {
namespace {

bool LeadsOutside(const Workspace& workspace, const Change& change) {
  const std::string& project = workspace.copy.project();
  const std::string target =
      NormalizePath(change.after().link_target(), ChildPath(project, DirectoryPart(change.path)));
  // After a name, ".." may climb out of another link's target.
  std::string_view rest = change.after().link_target();
  while (rest.starts_with("../")) rest.remove_prefix(3);
  return !IsWithin(target, project) || (rest != ".." && Contains(Split(rest, '/'), ".."));
}

}  // namespace

std::string RiskOf(const Workspace& workspace, const Change& change) {
  if (!IsFile(change.after()) && !IsLink(change.after())) return "";
  const bool is_ignored = !change.ignored_root.empty();
  const size_t last_start = is_ignored ? change.ignored_root.rfind('/') + 1 : change.path.size();
  if (const std::string_view reason = WhyItRunsOutside(change.path, last_start); !reason.empty()) {
    return std::string(reason);
  }
  if (IsLink(change.after()) && (!is_ignored || change.ignored_root == change.path) &&
      LeadsOutside(workspace, change)) {
    return "the link may lead out of the project";
  }
  return workspace.IsWatched(change.path) ? "the session's policy watches it" : "";
}

}  // namespace safehouse::copy
