#include "cli/setup/trial_runner.h"

#include "cli/common/session_calls.h"
#include "cli/setup/project_survey.h"
#include "cli/setup/tool_trials.h"
#include "lib/base/clock.h"
#include "lib/base/diagnostics.h"
#include "lib/base/paths.h"
#include "lib/base/random.h"
#include "lib/policy/secret_content.h"
#include "sandbox/resolve/options/repository_root.h"

namespace safehouse {
namespace {

// Work that stops at its first refusal needs a round for each.
constexpr int kMostRounds = 5;
constexpr int kTrialSeconds = 60;
constexpr size_t kLongestDetail = 200;

// A trial as it is run here.
struct Attempt {
  std::string name;
  Strings inside;
  Strings outside;
  Environment variables;
  int traits = 0;
  bool runs_project_code = false;
};

// The last line that tells of a refusal, or else the first of all.
std::string ComplaintIn(const ProcessOutput& output) {
  std::string chosen;
  for (const std::string_view line : SplitLines(output.err)) {
    if (line.starts_with("safehouse: warning:") || line.starts_with("  fix: ")) continue;
    const bool is_refusal = ToLower(line).find("permission denied") != std::string::npos ||
                            line.find("not permitted") != std::string_view::npos;
    if (chosen.empty() || is_refusal) chosen = Trim(line);
  }
  if (chosen.empty()) return Cat("it exits with ", output.status);
  return WithoutCredentials(chosen).substr(0, kLongestDetail);
}

// A tool that hangs has failed, which is a finding and no error of ours.
ProcessOutput Capture(ProcessSpec spec) {
  spec.new_session = true;  // without a terminal, nothing can prompt
  Result<ProcessOutput> output =
      CaptureProcess(std::move(spec), {.timeout_seconds = kTrialSeconds});
  return output ? std::move(*output) : ProcessOutput{1, "", output.error().cause};
}

class TrialRunner {
 public:
  TrialRunner(const ResolvedPolicy& here, const Arguments& policy_options, DaemonClient& daemon,
              std::string folder)
      : here_(here),
        survey_(here.options()),
        policy_options_(policy_options),
        daemon_(daemon),
        folder_(std::move(folder)) {}

  Result<std::vector<Finding>> Run(const std::function<void(const Finding&)>& report) {
    v1::ListPoliciesRequest request;
    request.set_config_directory(here_.options().locations.config_directory);
    catalogue_ = TRY(daemon_.Call<v1::ListPoliciesResponse>("safehouse.v1.Policies/List", request));
    std::vector<Finding> findings;
    const auto add = [&](Finding finding) { report(findings.emplace_back(std::move(finding))); };
    for (const ToolTrial& trial : ToolTrials()) {
      if (survey_.HasProgram(trial.program) && survey_.Uses(trial.markers))
        add(TRY(TryTool(trial)));
    }
    for (const v1::PolicySummary& module : catalogue_.policies()) {
      for (const std::string& agent : module.commands()) {
        if (module.kind() != "agent" || !survey_.HasProgram(agent)) continue;
        // As the command itself, since that is what selects its module.
        const Strings command{agent, "--version"};
        add(TRY(Try({agent, command, command, {}, kProjectSteers, true})));
      }
    }
    return findings;
  }

 private:
  Result<Finding> TryTool(const ToolTrial& trial) {
    const std::string name(trial.name);
    const std::string_view start = (trial.traits & kStartsInProject) != 0 ? "" : "scratch\n";
    // The script is in a variable, so that `safehouse sessions` shows the trial's name.
    Attempt attempt{
        name,
        {"sh", "-c", "eval \"$TRIAL\"", Cat("setup: ", name)},
        {"sh", "-c",
         Cat(kTrialPrelude, start, trial.control.empty() ? trial.script : trial.control)},
        {{"TRIAL", Cat(kTrialPrelude, start, trial.script)}},
        trial.traits,
        !trial.control.empty()};
    if (trial.script.find("$TRIAL_REMOTE") != std::string_view::npos) {
      const Result<std::string> remote = survey_.ApprovedRemote(daemon_);
      if (!remote) return Finding{name, Finding::Kind::kSkipped, remote.error().cause};
      attempt.variables["TRIAL_REMOTE"] = *remote;
    }
    return Try(attempt);
  }

  Result<Finding> Try(const Attempt& attempt) {
    Finding finding{attempt.name};
    const bool compares = (attempt.traits & kSameOutput) != 0;
    const ProcessOutput inside = TRY(RunInside(attempt, {}));
    any_started_ = any_started_ || inside.status != kExitOwnFailure;
    if (!any_started_) {
      return Fail(Cat("no session starts: ", ComplaintIn(inside)), "see `safehouse doctor`");
    }
    if (inside.status == 0 && !compares) return finding;
    const ProcessOutput outside = RunOutside(attempt);
    if (outside.status != 0) return Finding{attempt.name, Finding::Kind::kFailsOutside};
    const auto agrees = [&](const ProcessOutput& output) {
      return output.status == 0 && (!compares || output.out == outside.out);
    };
    if (agrees(inside)) return finding;
    finding.kind = inside.status == 0 ? Finding::Kind::kDiffers : Finding::Kind::kBreaks;
    // The two outputs are not shown, since the one from outside may hold a token.
    finding.detail =
        inside.status == 0 ? "it runs, but not as it does outside" : ComplaintIn(inside);
    TRY(FindMends(attempt, agrees, finding));
    return finding;
  }

  // Leaves in `finding` only mends that work, and only those that it does not work without.
  Result<> FindMends(const Attempt& attempt,
                     const std::function<bool(const ProcessOutput&)>& agrees, Finding& finding) {
    Mends mends;
    for (int round = 0; round < kMostRounds && !finding.mends_were_tried; ++round) {
      const size_t known = mends.size();
      Mends found = TRY(MendsOfLastSession(attempt, round == 0 ? &finding.denials : nullptr));
      const bool tries_root =
          round == 0 && (attempt.traits & kStartsInProject) != 0 && MayOfferRepository();
      if (tries_root) found = {RepositoryMend()};
      for (Mend& mend : found) {
        mend.trials = {attempt.name};
        if (!Contains(mends, mend)) mends.push_back(mend);
      }
      if (mends.size() == known) return {};
      // The project's code gets nothing that the user has not agreed to.
      if (attempt.runs_project_code && !tries_root) {
        finding.mends = mends;
        return {};
      }
      finding.mends_were_tried = agrees(TRY(RunInside(attempt, mends)));
    }
    if (!finding.mends_were_tried) return {};
    for (size_t i = mends.size(); i-- > 0 && mends.size() > 1;) {
      Mends fewer = mends;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
      if (agrees(TRY(RunInside(attempt, fewer)))) mends = fewer;
    }
    finding.mends = mends;
    return {};
  }

  // Not if the user's policy has settled it.
  bool MayOfferRepository() const {
    const auto lines = SplitLines(here_.options().request.user_policy().content());
    return !RepositoryAbove(here_.options()).empty() &&
           std::ranges::none_of(lines, [](std::string_view line) {
             return Trim(line).starts_with("repo") || Trim(line).starts_with("run.repo");
           });
  }

  Result<Mends> MendsOfLastSession(const Attempt& attempt, std::vector<v1::Denial>* denials) {
    v1::DenialQuery query;
    query.set_session(TRY(AwaitSession(attempt)));
    if (query.session().empty()) return Mends();
    // A routine probe may matter after all, where a mend for it can be put to the test.
    query.set_include_quiet(!attempt.runs_project_code);
    const v1::DenialBatch batch = TRY(FetchDenials(daemon_, query));
    for (const v1::FoldedDenial& folded : batch.denials()) {
      if (denials != nullptr && !folded.denial().quiet()) denials->push_back(folded.denial());
    }
    Mends mends =
        MendsFor(TRY(FetchSessionPolicy(daemon_, query.session())).policy(), batch, catalogue_);
    for (Mend& mend : mends) {
      if ((attempt.traits & kProjectSteers) == 0 || !mend.risk.empty()) continue;
      mend.risk = "the project's own files may have chosen it";
    }
    return mends;
  }

  // Its log is whole once it has ended. One that leaves a process behind is taken as it is.
  Result<std::string> AwaitSession(const Attempt& attempt) {
    v1::ListSessionsRequest request;
    request.set_limit(50);
    std::string id;
    for (int polls = 0; polls < 100; ++polls, usleep(20'000)) {
      const auto list = TRY(daemon_.Call<v1::SessionList>("safehouse.v1.Sessions/List", request));
      for (const v1::SessionSummary& session : list.sessions()) {
        const auto& command = session.started().command();
        if (session.started_micros() < last_start_ || command.empty() ||
            command[0] != attempt.inside[0] || *command.rbegin() != attempt.inside.back()) {
          continue;
        }
        id = session.started().id();
        if (session.state() != v1::SESSION_STATE_RUNNING) return id;
      }
    }
    return id;
  }

  Result<ProcessOutput> RunInside(const Attempt& attempt, const Mends& mends) {
    // A copy takes long to make, and fetching a secret may prompt.
    Strings words{TRY(FindOwnProgram("safehouse")), "run", "--no-copy", "--no-secrets"};
    for (const Arguments::Given& given : policy_options_.options) {
      words.push_back(Cat("--", given.name, given.value ? "=" + *given.value : ""));
    }
    if (here_.policy().workdir().empty()) words.emplace_back("--workdir=");
    if (!mends.empty()) {
      words.push_back(Cat("--policy=", folder_, "/mends.toml"));
      const std::string policy = TRY(WithMends("", mends, daemon_));
      TRY(WriteFileAtomically(folder_ + "/mends.toml", policy));
    }
    words.emplace_back("--");
    for (const std::string& entry : EnvironmentEntries(attempt.variables)) words.push_back(entry);
    words.insert(words.end(), attempt.inside.begin(), attempt.inside.end());
    last_start_ = NowMicros();
    return Capture({.arguments = words, .environment = survey_.environment()});
  }

  ProcessOutput RunOutside(const Attempt& attempt) const {
    Environment environment = survey_.environment();
    for (const auto& [name, value] : attempt.variables) environment[name] = value;
    environment["TRIAL_FOLDER"] = folder_;
    return Capture({.arguments = attempt.outside,
                    .environment = environment,
                    .directory = (attempt.traits & kStartsInProject) != 0 ? "" : folder_});
  }

  const ResolvedPolicy& here_;
  const ProjectSurvey survey_;
  const Arguments& policy_options_;
  DaemonClient& daemon_;
  const std::string folder_;
  v1::ListPoliciesResponse catalogue_;
  int64_t last_start_ = 0;
  bool any_started_ = false;
};

}  // namespace

Result<std::vector<Finding>> TryTools(const ResolvedPolicy& here, const Arguments& policy_options,
                                      DaemonClient& daemon,
                                      const std::function<void(const Finding&)>& report) {
  // Not under /tmp: tools look upwards for settings, and no session can write here.
  const std::string folder = Cat(here.options().locations.state_directory, "/setup-", RandomHex(6));
  TRY(MakeDirectories(folder));
  auto findings = TrialRunner(here, policy_options, daemon, folder).Run(report);
  (void)RemoveTree(folder);
  return findings;
}

}  // namespace safehouse
