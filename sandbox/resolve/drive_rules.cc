#include "lib/base/paths.h"
#include "lib/base/proc_text.h"
#include "lib/base/quoting.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "lib/policy/windows_drives.h"
#include "sandbox/resolve/passes.h"

namespace safehouse {
namespace {

bool IsWindowsDrive(const ListedMount& mount) {
  const bool has_letter = ParentOf(mount.point) == "/mnt" && BaseName(mount.point).size() == 1;
  return has_letter || mount.description.find("drvfs") != std::string_view::npos;
}

// A shell that is started from Windows begins in the profile, or an administrator's in System32.
bool IsNoProject(std::string_view path_in_drive) {
  const std::string folded = ToLower(path_in_drive);
  const auto names = PathComponents(folded);
  if (names.empty() || names[0] == "windows") return true;
  return names[0] == "users" &&
         (names.size() <= 2 || names[2] == "appdata" || names[2].starts_with('.'));
}

}  // namespace

Result<> ResolveWindowsDrives(ResolutionDraft& draft) {
  if (draft.policy().platform() != v1::PLATFORM_LINUX ||
      (draft.Probe("/run/WSL").type == 0 && draft.Probe("/mnt/wsl").type == 0)) {
    return {};
  }
  const std::string workdir = draft.policy().workdir();
  const std::string table = TRY(ReadFile("/proc/self/mountinfo", 16 * kMebibyte));
  for (const ListedMount& mount : MountsIn(table)) {
    if (!IsWindowsDrive(mount)) continue;
    const bool is_whole = BaseName(mount.point).size() == 1;
    if (is_whole && !workdir.empty() && !draft.options().named_workdir &&
        IsWithin(workdir, mount.point) && IsNoProject(RelativeTo(workdir, mount.point))) {
      return Fail(
          Cat("started in ", workdir,
              ", which would open the settings in your Windows profile, or Windows itself"),
          Cat("cd into a project, or pass --workdir ", ShellQuote(workdir), " if you mean it"));
    }
    // A share that is mounted in the project belongs to it.
    if (!is_whole && !workdir.empty() && IsWithin(mount.point, workdir)) continue;
    draft.Add(MakeRule(v1::FileRule::DENY, kDenyAll, mount.point, layer::kBase - 1,
                       MakeOrigin(kWindowsDrivesSource, "Windows' keys, browsers and start-up")));
  }
  return {};
}

}  // namespace safehouse
