#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "lib/policy/evaluator.h"
#include "safehouse/v1/events.pb.h"

namespace safehouse {

// Tells which of the things that a session was allowed would have been refused under a ceiling that
// is on trial. A warden asks it as the session runs, and `team preview` asks it afterwards.
class Trial {
 public:
  // Judges by `policy.trial()`. The policy must outlive it.
  explicit Trial(const v1::Policy& policy) : policy_(policy), locks_(policy.trial()) {}

  std::optional<v1::Denial> JudgeFile(v1::Operation operation, std::string_view path) const;
  // A server on loopback that is the machine's, and not the session's own.
  std::optional<v1::Denial> JudgeLocalServer(uint16_t port) const;
  // A session's start, and its programs, hosts, changed files, pushes and grants.
  std::vector<v1::Denial> Judge(const v1::Event& event) const;

 private:
  std::optional<v1::Denial> JudgeProgram(const std::string& path) const;
  std::optional<v1::Denial> JudgeTraffic(const v1::HostTraffic& traffic) const;
  std::vector<v1::Denial> JudgeLaunch(const v1::SessionStarted& started) const;

  const v1::Policy& policy_;
  const Evaluator locks_;
};

// True if the trial locks some path that `enforced` opens for one of `access`.
bool TrialLocksOpenPath(const Evaluator& enforced, uint32_t access);

// An allowlist and a secret need a gateway. So does a trial of hosts, to learn their names.
bool NeedsGateway(const v1::Policy& policy);

// The record of a launch that a team refuses, or would.
v1::Denial LaunchDenial(std::string_view cause);

}  // namespace safehouse
