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

// Defines the shell function `closed FILE`, for a file that holds the word "secret". It is refused,
// or it reads as a view without that word.
inline const std::string kClosed =
    Cat("closed() { ", IsRefused("cat \"$1\"", EACCES),
        " || { view=$(cat \"$1\") && [[ $view != *secret* ]]; }; }; ");

// For a test of which files are closed, where an errno says more than an empty view.
inline void TurnViewsOff(const World& world) {
  world.Write("~/.config/safehouse/policy.toml", "redact.mode = 'refuse'\n");
}

// For `meanwhile`: sets $warden and $watchdog, of the one session that this world runs.
inline constexpr std::string_view kFindWarden = R"sh(
  for p in /proc/[0-9]*; do
    [ $p/exe -ef ~/../prefix/libexec/safehouse/safehouse-warden ] || continue
    case $(<$p/comm) in safehouse-watch*) watchdog=${p#/proc/} ;; esac
  done
  warden=$(pgrep -P $watchdog)
)sh";

// The one failure that leaves a session running. The watchdog is stopped first, so it cannot act,
// and is killed last, so the warden cannot.
inline const std::string kKillWardenAndWatchdog = Cat(kFindWarden, R"sh(
  kill -STOP $watchdog; until grep -q '^State:.T' /proc/$watchdog/status; do sleep 0.01; done
  kill -KILL $warden; until grep -q '^State:.Z' /proc/$warden/status; do sleep 0.01; done
  kill -KILL $watchdog; while [ -e /proc/$watchdog/fd/0 ]; do sleep 0.01; done
)sh");

}  // namespace safehouse::test
