#include "cli/why/team_remarks.h"

#include <algorithm>

#include "lib/policy/denials.h"
#include "lib/policy/details.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/rules.h"
#include "lib/policy/trial.h"

namespace safehouse {
namespace {

template <typename Covers>
TeamRemarks Remarks(const v1::Policy& policy, const std::optional<v1::Denial>& on_trial,
                    Covers covers) {
  const auto exception = std::ranges::find_if(policy.exceptions(), covers);
  return {exception == policy.exceptions().end() ? "" : DescribeException(*exception),
          on_trial ? "would be refused: " + on_trial->rule() : ""};
}

std::optional<v1::Denial> FirstOf(const std::vector<v1::Denial>& denials) {
  return denials.empty() ? std::nullopt : std::optional(denials[0]);
}

}  // namespace

TeamRemarks RemarksOnFile(const v1::Policy& policy, v1::Operation operation,
                          const std::string& path, bool is_allowed) {
  const Trial trial(policy);
  v1::Event run;
  run.mutable_program()->set_path(path);
  const auto on_trial = !is_allowed                       ? std::nullopt
                        : operation == v1::OPERATION_EXEC ? FirstOf(trial.Judge(run))
                                                          : trial.JudgeFile(operation, path);
  const Evaluator evaluator(policy);
  const v1::FileRule* decider = evaluator.Decide(AccessFor(operation), path).rule;
  return Remarks(policy, on_trial, [&](const v1::TeamException& exception) {
    const auto frees = [&](const v1::FileRule& grant) {
      return Allows(grant, static_cast<uint32_t>(AccessFor(operation))) && Matches(grant, path);
    };
    const auto brings = [&](const std::string& feature) {
      return decider != nullptr &&
             (decider->origin().source().ends_with(Cat("/", feature, ".toml")) ||
              decider->origin().lifted_by() == feature);
    };
    return std::ranges::any_of(exception.files(), frees) ||
           std::ranges::any_of(exception.features(), brings);
  });
}

TeamRemarks RemarksOnHost(const v1::Policy& policy, const std::string& host, bool is_allowed) {
  const Endpoint endpoint = ParseEndpoint(host, 443).value_or(Endpoint());
  v1::Event connection;
  connection.mutable_traffic()->set_host(endpoint.ToString());
  connection.mutable_traffic()->set_connections(is_allowed ? 1 : 0);
  return Remarks(
      policy, FirstOf(Trial(policy).Judge(connection)), [&](const v1::TeamException& exception) {
        return std::ranges::any_of(
            exception.hosts(), [&](const v1::HostRule& rule) { return Matches(rule, endpoint); });
      });
}

}  // namespace safehouse
