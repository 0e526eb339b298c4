#pragma once

#include "tests/support/world.h"

namespace safehouse::test {

// The latest session's denials, routine probes included.
inline std::vector<Json> LastDenials(const World& world) {
  return world.Query({"denials", "--session", "last", "--all", "--limit", "10000"});
}

// The record for `target`, which is read as World::Path reads it; null if there is none.
inline Json FindDenial(const World& world, std::string_view operation, std::string_view target) {
  for (const Json& denial : LastDenials(world)) {
    if (denial["operation"] == operation && denial["target"] == world.Path(target)) return denial;
  }
  return nullptr;
}

// Below Landlock ABI 6 a session numbers its own processes, and the log has the host's numbers.
inline bool HasOwnPids(const World& world) {
  const std::string script = "readlink /proc/self/ns/pid";
  const ProcessOutput inside = world.Confined(script);
  EXPECT_TRUE(Succeeded(inside));
  return inside.out != world.Setup(script);
}

// A script for World::Host that runs `inside` confined, with `meanwhile` on the host at the point
// where `inside` calls `pause`. `$SESSION` is set for `meanwhile`.
inline std::string Interleaved(const std::string& inside, const std::string& meanwhile,
                               const std::string& options = {}) {
  return Cat(
      "coproc safehouse run ", options,
      " -- bash -c \"$(cat <<'INSIDE'\npause() { echo $SAFEHOUSE_SESSION; read -r; }\n",
      "eventually() { for _ in $(seq 5000); do \"$@\" && return; sleep 0.01; done; return 1; }\n",
      inside, "\nINSIDE\n)\"\n",
      "pid=$COPROC_PID; exec 7<&${COPROC[0]} 8>&${COPROC[1]}; read -r SESSION <&7\n", meanwhile,
      "\necho >&8; cat <&7; wait $pid");
}

}  // namespace safehouse::test
