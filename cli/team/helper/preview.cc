#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/common/presentation.h"
#include "cli/common/query_options.h"
#include "cli/common/session_calls.h"
#include "cli/team/helper/fetch.h"
#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/compiler/catalogue.h"
#include "lib/compiler/compiler.h"
#include "lib/compiler/team/manifest.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/rules.h"
#include "lib/policy/team_locks.h"
#include "lib/policy/trial.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "sandbox/resolve/listed_programs.h"

namespace safehouse {
namespace {

// A feature that a module or a team brought along is left out where forbidden, and refuses nothing.
Result<Strings> ModulesAskedFor(const v1::Policy& policy, const TeamSet& draft) {
  const Catalogue& catalogue = *TRY(Catalogue::Get());
  std::vector<const PolicyFile*> bringers{&draft.defaults};
  Strings names;
  for (const v1::Module& listed : policy.modules()) {
    const BuiltInModule* module = catalogue.Find(listed.name());
    if (module == nullptr) continue;
    bringers.push_back(&module->rules);
    if (!IsAlwaysOn(*module)) names.push_back(module->name);
  }
  for (const PolicyFile* file : bringers) {
    for (const Statement& statement : file->statements) {
      if (statement.key() == Key::kEnable) std::erase(names, statement.value);
    }
  }
  return names;
}

// The log has a session's policy and not its request, which holds whole files. This one asks for
// the same.
Result<v1::CompileRequest> RequestLike(const v1::Policy& policy, const TeamSet& draft) {
  v1::CompileRequest request;
  request.set_platform(policy.platform());
  request.set_home(policy.home());
  request.set_workdir(policy.workdir());
  for (const std::string& name : TRY(ModulesAskedFor(policy, draft))) {
    v1::NamedOption& feature = *request.add_features();
    feature.set_value(name);
    *feature.mutable_origin() = MakeOrigin("the session");
  }
  for (const v1::FileRule& rule : policy.files()) {
    if (!Allows(rule, v1::ACCESS_READ) || !IsUsersOwn(rule.origin()) || !rule.pattern().empty())
      continue;
    v1::PathOption& path = *request.add_paths();
    path.set_kind(Allows(rule, v1::ACCESS_WRITE) ? v1::PathOption::WRITE : v1::PathOption::READ);
    path.set_path(rule.path());
    *path.mutable_origin() = rule.origin();
  }
  const v1::NetworkPolicy& network = policy.network();
  if (IsUsersOwn(network.mode_origin())) request.set_network_mode(network.mode());
  for (const v1::HostRule& host : network.hosts()) {
    if (!host.deny() && IsUsersOwn(host.origin()) && network.mode() == v1::NETWORK_MODE_ALLOWLIST) {
      request.add_allow_hosts(HostRuleTarget(host));
    }
  }
  return request;
}

std::vector<v1::Event> EventsOf(const v1::SessionDetails& session) {
  std::vector<v1::Event> events(session.details().begin(), session.details().end());
  *events.emplace_back().mutable_started() = session.summary().started();
  for (const std::string& path : session.programs())
    events.emplace_back().mutable_program()->set_path(path);
  for (const v1::HostTraffic& host : session.traffic())
    *events.emplace_back().mutable_traffic() = host;
  for (const v1::RuleAdded& rule : session.added_rules())
    *events.emplace_back().mutable_rule() = rule;
  return events;
}

class Preview {
 public:
  explicit Preview(std::shared_ptr<const TeamSet> draft) {
    const passwd* account = getpwuid(getuid());
    governance_ = {.teams = {std::move(draft)},
                   .user = account == nullptr ? "" : account->pw_name,
                   .today = NowMicros() / kMicrosPerDay};
  }

  Result<> Replay(v1::SessionDetails session) {
    v1::Policy& policy = *session.mutable_policy();
    const v1::SessionStarted& started = session.summary().started();
    *policy.mutable_trial() = TRY(TrialFor(policy, started));
    const Trial trial(policy);
    bool is_affected = false;
    for (const v1::Event& event : EventsOf(session)) {
      for (v1::Denial& denial : trial.Judge(event)) {
        is_affected = true;
        v1::FoldedDenial& group = groups_[{denial.target(), denial.rule()}];
        if (group.session() != started.id()) group.set_sessions(group.sessions() + 1);
        group.set_session(started.id());
        group.set_time_micros(session.summary().started_micros());
        denial.set_count(denial.count() + group.denial().count());
        denial.clear_fix();
        *group.mutable_denial() = std::move(denial);
      }
    }
    ++sessions_;
    affected_ += is_affected ? 1 : 0;
    NoteBlindSpots(session);
    return {};
  }

  int Print(const Arguments& arguments, const std::string& home) const {
    std::vector<v1::FoldedDenial> ranked =
        Mapped(groups_, [](const auto& entry) { return entry.second; });
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& group) {
      return std::pair(group.sessions(), group.denial().count());
    });
    Strings unknown = Mapped(blind_spots_, [](const auto& spot) {
      return Cat(spot.first, " (", Counted(spot.second, "session"), ")");
    });
    unknown.emplace_back("variables that were passed, limits, and other people's machines");
    v1::DenialBatch groups;
    for (v1::FoldedDenial group : ranked) {
      group.mutable_denial()->clear_trial();
      *groups.add_denials() = std::move(group);
    }
    const TeamSet& draft = *governance_.teams[0];
    JsonObject json;
    json.Text("name", draft.name)
        .Number("version", draft.version)
        .Number("sessions", sessions_)
        .Number("affected_sessions", affected_);
    json.Objects("refusals", Mapped(ranked, GroupToJson)).Texts("unknown", unknown);
    return Report(arguments, json,
                  Cat(draft.Stamp(), " would have refused something in ", affected_, " of ",
                      Counted(sessions_, "session"), ".\n",
                      ranked.empty() ? "" : "\n" + FormatGroups(groups, home),
                      "\nThe log cannot tell about:\n  ", Join(unknown, "\n  "),
                      "\nA [trial] sees more, since it watches sessions as they run."));
  }

 private:
  Result<v1::Policy> TrialFor(const v1::Policy& policy, const v1::SessionStarted& started) {
    governance_.pinned_remotes.assign(policy.git().remotes().begin(), policy.git().remotes().end());
    v1::Policy trial =
        CompileTrial(TRY(RequestLike(policy, *governance_.teams[0])), governance_, {});
    // Only a launch finds the registries' hosts.
    for (const v1::HostRule& host : policy.trial().network().hosts()) {
      if (IsBuiltIn(host.origin())) *trial.mutable_network()->add_hosts() = host;
    }
    for (int i = 0, count = trial.files_size(); i < count; ++i) {
      v1::FileRule lock = trial.files(i);
      const std::string target = ResolvePath(lock.path()).path;
      if (target == lock.path()) continue;
      lock.set_path(target);
      *trial.add_files() = std::move(lock);
    }
    if (!trial.has_commands()) return trial;
    const ProgramSearch search{GetVariable("PATH"),
                               [](const std::string& path) { return ResolvePath(path); }};
    const std::string own = started.command().empty() ? "" : started.command(0);
    ListPrograms(search, FindProgram(own, search.search_path).value_or(own),
                 *trial.mutable_commands());
    return trial;
  }

  void NoteBlindSpots(const v1::SessionDetails& session) {
    const v1::Policy& policy = session.policy();
    const Evaluator enforced(policy);
    const bool is_darwin = policy.platform() == v1::PLATFORM_DARWIN;
    const auto note = [&](bool applies, const char* what) {
      if (applies) ++blind_spots_[what];
    };
    note(TrialLocksOpenPath(enforced, v1::ACCESS_READ),
         "reads of paths that were open and would be locked, since reads are not recorded");
    note(TrialLocksOpenPath(enforced, v1::ACCESS_WRITE), "writes that undo did not cover");
    note(
        policy.network().mode() == v1::NETWORK_MODE_OPEN &&
            policy.trial().network().mode() > v1::NETWORK_MODE_OPEN,
        "the names of hosts, and the servers on localhost, that were reached over an open network");
    note(is_darwin && policy.trial().has_commands(),
         "the programs that ran, which macOS does not show");
    note(session.more_details() || session.unrecorded_details() != 0,
         "what was past the limit of a session's record");
  }

  Governance governance_;
  std::map<std::pair<std::string, std::string>, v1::FoldedDenial> groups_;  // by target and rule
  std::map<std::string, size_t> blind_spots_;
  size_t sessions_ = 0;
  size_t affected_ = 0;
};

Result<int> RunTeamPreview(const Arguments& arguments) {
  const std::string directory = TRY(RealPath(arguments.operands[0]));
  const SetFiles files = TRY(ReadSetDirectory(directory).and_then(FilesOf));
  TRY(ReadTeamSet(files, directory));  // whose errors name the folder
  Preview preview(std::make_shared<const TeamSet>(TRY(ReadTeamSet(files))));
  const Locations locations = TRY(FindLocations());
  DaemonClient daemon = TRY(DaemonClient::Connect(locations));
  v1::ListSessionsRequest request;
  request.set_since_micros(arguments.Has("since") ? TRY(SinceOf(arguments))
                                                  : NowMicros() - 7 * kMicrosPerDay);
  const auto listed = TRY(daemon.Call<v1::SessionList>("safehouse.v1.Sessions/List", request));
  for (const v1::SessionSummary& summary : listed.sessions()) {
    if (summary.state() == v1::SESSION_STATE_FAILED) continue;
    v1::SessionDetails session = TRY(daemon.Call<v1::SessionDetails>(
        "safehouse.v1.Sessions/Show", ReferTo(summary.started().id())));
    TRY(preview.Replay(std::move(session)));
  }
  return preview.Print(arguments, locations.home);
}

const CommandHandler kTeamPreviewCommand("team preview", RunTeamPreview);

}  // namespace

}  // namespace safehouse
