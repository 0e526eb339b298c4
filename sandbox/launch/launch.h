#pragma once

#include <string>
#include <vector>

#include "lib/policy/guarantees.h"
#include "sandbox/launch/network/network_launch.h"
#include "sandbox/launch/warden_link.h"
#include "sandbox/resolve/resolved_policy.h"

// The steps of a launch that both back ends share.
namespace safehouse {

struct GuaranteeStatus {
  std::string name;
  bool holds = false;
  std::string gap;      // why not
  std::string fix;      // what would mend it
  bool waived = false;  // the policy or the project is the cause, and not the machine
};

// One for each Guarantee, in order.
using Guarantees = std::vector<GuaranteeStatus>;

struct Gap {
  std::string what;
  std::string fix;
  bool waived = false;
};

// A back end starts with all of them, and withdraws those that it cannot keep.
Guarantees AllGuarantees();
void Withdraw(Guarantees& all, Guarantee lost, const Gap& gap);

struct Launch {
  std::string id;
  ResolvedPolicy resolution;
  WardenLink warden;
  std::string install_prefix;
  NetworkLaunch network{};
  // These four are set by FillInfoDirectory.
  Strings command{};
  std::optional<std::string> stand_in{};  // to run in place of the command's own program
  Environment environment{};
  UniqueFd inside_listener{};
  std::string cgroup{};  // that holds it to its limits, if there is one
  UniqueFd copy_lock{};  // with --copy; the warden holds it for as long as the session lasts
};

// Refuses if a policy requires a guarantee that is missing.
Result<> CheckRequirements(const v1::Policy& policy, const Guarantees& guarantees);

// The same, and otherwise says what is lost, the first time on this machine.
Result<> CheckGuarantees(const Launch& launch, const Guarantees& guarantees);

// Fills in the rest of `setup`, which follows the policy.
void DescribeSession(const Launch& launch, const Guarantees& guarantees, v1::WardenSetup& setup);

// Writes the files that the session reads about itself into `directory`, which the session knows
// as `path`, and points the environment at them.
Result<> FillInfoDirectory(Launch& launch, int directory, const std::string& path,
                           std::string_view git_excludes);

Result<> WriteInfoFile(int directory, std::string_view name, std::string_view content);

// Gives the warden the named descriptors and the session's network. It opens no file.
Result<> HandOver(Launch& launch, std::vector<std::pair<std::string, int>> descriptors);

}  // namespace safehouse
