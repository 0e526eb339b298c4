#include "sandbox/launch/confine.h"

#include <array>
#include <climits>

#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/handover.h"
#include "sandbox/darwin/guarantees.h"
#include "sandbox/darwin/seatbelt/compiler.h"
#include "sandbox/darwin/system_sandbox.h"
#include "sandbox/launch/apple_tools.h"
#include "sandbox/launch/granted_places.h"
#include "sandbox/launch/inherited.h"
#include "sandbox/resolve/git_rules.h"
#include "sandbox/views/view_copies.h"

namespace safehouse {
namespace {

// As in `safehouse run -- node x >~/log`: Seatbelt judges even an fstat by the file's path.
Strings PathsBehind(const std::vector<int>& descriptors) {
  Strings paths;
  for (const int fd : descriptors) {
    std::array<char, PATH_MAX> buffer{};
    if (fcntl(fd, F_GETPATH, buffer.data()) != 0) continue;
    const std::string_view path = buffer.data();
    if (path.starts_with('/') && IsValidUtf8(path) && !HasControlCharacter(path)) {
      paths.emplace_back(path);
    }
  }
  return paths;
}

std::string UserTemporaryFolder() {
  std::array<char, PATH_MAX> buffer{};
  return confstr(_CS_DARWIN_USER_TEMP_DIR, buffer.data(), buffer.size()) > 0 ? buffer.data() : "/";
}

}  // namespace

Result<> Confine(Launch& launch) {
  const ResolvedPolicy& resolution = launch.resolution;
  if (!resolution.redirects().empty()) {
    return Fail("macOS cannot show a folder under another path",
                "start the session in that folder");
  }
  const std::vector<int> inherited = TRY(DropInheritedDirectories());
  const Guarantees guarantees = SeatbeltGuarantees();
  TRY(CheckGuarantees(launch, guarantees));
  CreateGrantedDirectories(resolution, DirectoryCreation::kAllInUse);
  TRY(launch.network.OpenEntrances());

  v1::WardenSetup setup;
  TRY(MakeSessionDirectories(launch, setup));
  TRY(launch.warden.SendPolicy(resolution.policy()));
  DescribeSession(launch, guarantees, setup);
  TRY(launch.warden.Send(setup));
  const UniqueFd info = TRY(OpenFile(setup.info_directory(), O_RDONLY | O_DIRECTORY));
  const auto read = [](const std::string& path) { return ReadFile(path).value_or(""); };
  TRY(FillInfoDirectory(launch, info.get(), setup.info_directory(), GitExcludes(resolution, read)));
  TRY(PointToolsAtViews(resolution.evaluator(), setup, launch.environment));
  // A list of commands would refuse the script.
  if (!resolution.policy().has_commands()) {
    TRY(ProvideMktemp("/usr/bin/mktemp", JoinPath(setup.info_directory(), "bin"),
                      launch.environment));
  }

  const SeatbeltOptions options{.session = launch.id,
                                .loopback_ports = launch.network.LoopbackPorts(),
                                .temporary_directory = launch.environment["TMPDIR"],
                                .terminal = TerminalPath(),
                                .inherited_files = PathsBehind(inherited)};
  const std::string xcrun_cache = JoinPath(UserTemporaryFolder(), "xcrun_db");
  TRY(launch.warden.AwaitRecord());
  // Before the handover, so that the warden hears if it fails. Open descriptors stay usable.
  TRY(CompileAndApplySeatbelt(resolution.policy(), options, ApplySeatbeltProfile));
  ProvideXcrunCache(xcrun_cache, launch.environment);
  return HandOver(launch, {{std::string(handover::kInfoDirectory), info.get()}});
}

bool IsConfined() { return IsUnderSeatbelt(); }

}  // namespace safehouse
