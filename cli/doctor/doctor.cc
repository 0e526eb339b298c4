#include "cli/doctor/report.h"
#include "cli/doctor/trials.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "lib/base/quoting.h"
#include "lib/ipc/daemon_client.h"
#include "lib/policy/guarantees.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "sandbox/launch/confine.h"
#include "sandbox/resolve/prepare.h"

namespace safehouse {
namespace {

std::string_view MeaningOf(std::string_view name) {
  for (const GuaranteeInfo& info : kGuarantees) {
    if (info.name == name) return info.meaning;
  }
  return {};
}

void PutToTrial(Diagnosis& diagnosis) {
  Strings expected;
  for (const GuaranteeStatus& guarantee : diagnosis.guarantees) {
    if (guarantee.holds) expected.push_back(guarantee.name);
  }
  const auto results = TryGuarantees(expected);
  if (!results) return diagnosis.problems.push_back(results.error());
  // A team that the machine is enrolled in may forbid what those sessions ask for.
  const bool enrolled = FileType(std::string(MachineConfigDirectory())) != 0;
  for (const Error& error : results->failed_to_run) {
    (enrolled ? diagnosis.warnings : diagnosis.problems).push_back(error);
  }
  for (GuaranteeStatus& guarantee : diagnosis.guarantees) {
    // A lucky early refusal does not make up for what the kernel lacks.
    const auto result = results->held.find(guarantee.name);
    if (!guarantee.holds || result == results->held.end()) continue;
    diagnosis.tried.insert(guarantee.name);
    if (result->second) continue;
    guarantee = {guarantee.name, false, "it should hold here, and failed its trial",
                 "do not rely on it, and report this as a bug"};
    diagnosis.problems.push_back({Cat(guarantee.name, ": ", guarantee.gap), guarantee.fix});
  }
}

// What applies in every project, which the trials leave out.
Result<> CheckOwnPolicy(Diagnosis& diagnosis) {
  const Arguments without_workdir{{{"workdir", ""}}, {}};
  LaunchOptions options = TRY(ReadLaunchOptions(without_workdir, {}));
  const int64_t started = NowMicros();
  const ResolvedPolicy resolution = TRY(PreparePolicy(std::move(options)));
  diagnosis.policy_micros = NowMicros() - started;
  diagnosis.policy = resolution.policy();
  return CheckRequirements(resolution.policy(), diagnosis.guarantees);
}

Result<Diagnosis> Diagnose() {
  const Locations locations = TRY(FindLocations());
  Diagnosis diagnosis;
  const auto status = DaemonClient::Connect(locations).and_then([](DaemonClient daemon) {
    return daemon.Call<v1::DaemonStatus>("safehouse.v1.Daemon/Status", v1::DaemonStatusRequest());
  });
  if (status) diagnosis.daemon = *status;
  if (!status) diagnosis.problems.push_back(status.error());
  diagnosis.warnings = ContainerWarnings(locations.home);
  const v1::DaemonStatus reported = status.value_or(v1::DaemonStatus());
  for (const std::string& database : reported.damaged_databases()) {
    diagnosis.warnings.push_back({Cat("a damaged database was set aside: ", database),
                                  "remove it once you no longer need it"});
  }
  const auto guarantees = ProbeGuarantees();
  if (!guarantees) diagnosis.problems.push_back(guarantees.error());
  if (guarantees) {
    diagnosis.guarantees = *guarantees;
    PutToTrial(diagnosis);
  }
  const Result<> usable = status ? CheckOwnPolicy(diagnosis) : Result<>();
  if (!usable) diagnosis.problems.push_back(usable.error());
  return diagnosis;
}

JsonObject NoticeAsJson(const Error& notice) {
  return JsonObject().Text("text", notice.cause).Text("fix", notice.fix);
}

JsonObject AsJson(const Diagnosis& diagnosis) {
  std::vector<JsonObject> guarantees;
  for (const GuaranteeStatus& guarantee : diagnosis.guarantees) {
    guarantees.push_back(JsonObject()
                             .Text("name", guarantee.name)
                             .Bool("holds", guarantee.holds)
                             .Bool("tried", diagnosis.tried.contains(guarantee.name))
                             .Text("meaning", MeaningOf(guarantee.name))
                             .Text("gap", guarantee.gap)
                             .Text("fix", guarantee.fix));
  }
  return JsonObject()
      .Bool("ok", diagnosis.problems.empty())
      .Bool("daemon_running", diagnosis.daemon.has_value())
      .Objects("guarantees", guarantees)
      .Objects("problems", Mapped(diagnosis.problems, NoticeAsJson))
      .Objects("warnings", Mapped(diagnosis.warnings, NoticeAsJson));
}

void PrintText(const Diagnosis& diagnosis) {
  if (diagnosis.daemon) {
    PrintLine(Cat("Daemon ", Printable(diagnosis.daemon->version()), " is running, pid ",
                  diagnosis.daemon->pid(), ".\n"));
  }
  std::vector<Strings> rows;
  for (const GuaranteeStatus& guarantee : diagnosis.guarantees) {
    const bool tried = diagnosis.tried.contains(guarantee.name);
    rows.push_back({guarantee.holds ? Styled(Style::kGreen, tried ? "proved" : "holds")
                                    : Styled(Style::kYellow, "missing"),
                    guarantee.name, std::string(MeaningOf(guarantee.name))});
    if (!guarantee.gap.empty()) rows.push_back({"", "", Cat("  but ", Printable(guarantee.gap))});
    if (!guarantee.fix.empty()) rows.push_back({"", "", Cat("  fix: ", Printable(guarantee.fix))});
  }
  Print(FormatColumns(rows));
  Print(
      "\nNo machine covers these: the project, caches and an agent's own state can carry code "
      "that\n"
      "you later run unconfined; --net open reaches localhost and cloud metadata; the ssh feature\n"
      "lends every key in the agent; a closed file's existence and other processes' arguments can\n"
      "be seen. A session shares the kernel, and is no virtual machine.\n"
      "\nThese trials say what is closed. To see whether your own tools work, run `safehouse "
      "setup`.\n");
  for (const Error& warning : diagnosis.warnings) PrintWarning(warning.cause, warning.fix);
  for (const Error& problem : diagnosis.problems) PrintError(problem);
}

Result<int> Doctor(const Arguments& arguments) {
  if (const std::string trial = GetVariable(kTrialVariable); !trial.empty()) {
    TRY(RunProbes(trial));
    return 0;
  }
  const Diagnosis diagnosis = TRY(Diagnose());
  JsonObject json = AsJson(diagnosis);
  if (!arguments.Has("json")) PrintText(diagnosis);
  if (arguments.Has("report")) {
    const std::string file = TRY(WriteBugReport(diagnosis, arguments.Last("report").value_or("")));
    json.Text("report", file);
    if (!arguments.Has("json")) {
      PrintLine(Cat("\nWrote ", Printable(file), ". Read it, and attach it to your bug report."));
    }
  }
  if (arguments.Has("json")) PrintLine(json.Render());
  return diagnosis.problems.empty() ? 0 : 1;
}

const CommandHandler kDoctor("doctor", Doctor);

}  // namespace
}  // namespace safehouse
