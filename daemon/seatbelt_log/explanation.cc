
#include "daemon/seatbelt_log/report.h"
#include "lib/base/paths.h"
#include "lib/policy/denials.h"
#include "lib/policy/features.h"
#include "lib/policy/fixes.h"
#include "lib/policy/rules.h"
#include "lib/policy/sbpl/vocabulary.h"
#include "sandbox/darwin/seatbelt/services.h"

namespace safehouse {
namespace {

v1::Operation OperationOfReport(std::string_view name) {
  if (name == "signal") return v1::OPERATION_SIGNAL;
  if (name.starts_with("process-exec") || name == "forbidden-exec-sugid") return v1::OPERATION_EXEC;
  const uint32_t access = seatbelt::AccessOf(name);
  if (access == v1::ACCESS_NONE) return v1::OPERATION_OTHER;
  if (access == v1::ACCESS_CONNECT) return v1::OPERATION_CONNECT;
  return access == v1::ACCESS_WRITE ? v1::OPERATION_WRITE : v1::OPERATION_READ;
}

// What system libraries try in passing, and do without.
bool IsRoutineProbe(const SeatbeltReport& report) {
  for (const char* start : {"sysctl-", "system-info", "user-preference-read", "iokit-",
                            "ipc-posix-shm-read", "process-info", "nvram-get"}) {
    if (report.operation.starts_with(start)) return true;
  }
  return report.operation == "network-outbound" && report.target.empty();
}

bool PolicyAllows(const Evaluator& evaluator, v1::Operation operation, const std::string& path) {
  if (operation == v1::OPERATION_WRITE) return evaluator.CanWrite(path);
  if (operation == v1::OPERATION_CONNECT) return evaluator.Decide(v1::ACCESS_CONNECT, path).allowed;
  return evaluator.CanRead(path) &&
         (operation != v1::OPERATION_EXEC || evaluator.IsListedCommand(path));
}

v1::Denial WithRule(const std::string& rule, const std::string& fix) {
  v1::Denial denial;
  denial.set_rule(rule);
  denial.set_fix(fix);
  return denial;
}

v1::Denial RuleAndFix(const SeatbeltReport& report, v1::Operation operation,
                      const Evaluator& evaluator) {
  const v1::Policy& policy = evaluator.policy();
  if (report.operation == "forbidden-sandbox-reinit") {
    return WithRule("macOS does not nest sandboxes", "switch the program's own sandbox off");
  }
  if (report.operation == "forbidden-exec-sugid") {
    return WithRule("macOS runs no setuid program in a sandbox", "none: run it outside");
  }
  const bool names_file = report.target.starts_with('/') && operation != v1::OPERATION_OTHER &&
                          operation != v1::OPERATION_SIGNAL;
  if (operation == v1::OPERATION_CONNECT && !seatbelt::HasOpenNetwork(policy) &&
      (!names_file || report.target == seatbelt::kResolverSocket)) {
    const std::string origin = DescribeOrigin(policy.network().mode_origin(), policy.home());
    if (policy.network().mode() == v1::NETWORK_MODE_OFF) {
      return WithRule(Cat("the network is off (", origin, ")"), "name the host with --allow-host");
    }
    return WithRule(Cat("an allowlist leaves only the proxy (", origin, ")"),
                    "make the program use $HTTPS_PROXY, or run with --allow-host localhost:PORT");
  }
  if (names_file) {
    const std::string path = NormalizePath(report.target);
    if (!PolicyAllows(evaluator, operation, path)) {
      return ExplainFileDenial(evaluator, operation, path, /*session=*/{});
    }
    return WithRule("a name that a grant or a deny depends on, or an appended Seatbelt rule",
                    "do this outside the sandbox; `safehouse profile` shows the rules");
  }
  if (operation == v1::OPERATION_SIGNAL) {
    v1::Denial denial = WithRule("processes outside the session are closed", {});
    SuggestFeature(policy, NameOf(Feature::kProcessControl), /*session=*/{}, denial);
    return denial;
  }
  return WithRule("closed unless granted",
                  "`safehouse policy list` shows the features that open system services");
}

}  // namespace

v1::Denial ExplainReport(const SeatbeltReport& report, const Evaluator& evaluator) {
  const v1::Operation operation = OperationOfReport(report.operation);
  v1::Denial denial = RuleAndFix(report, operation, evaluator);
  denial.set_pid(report.pid);
  denial.set_process(report.process);
  denial.set_operation(operation);
  denial.set_action(report.operation);
  denial.set_count(report.count);
  // "remote:*:443": the kernel does not say which host.
  const bool is_address =
      report.target.starts_with("remote:") || report.target.starts_with("local:");
  denial.set_target(is_address ? report.target.substr(report.target.find(':') + 1) : report.target);
  if (report.target.empty()) denial.set_target(report.operation);
  if (IsRoutineProbe(report) || IsRoutine(evaluator, denial)) denial.set_quiet(true);
  return denial;
}

}  // namespace safehouse
