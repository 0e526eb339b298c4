#include "lib/compiler/compiler.h"

#include <set>

#include "lib/base/paths.h"
#include "lib/compiler/appended/appended.h"
#include "lib/compiler/ceiling.h"
#include "lib/compiler/exceptions.h"
#include "lib/compiler/file_rules.h"
#include "lib/compiler/git_policy.h"
#include "lib/compiler/limits.h"
#include "lib/compiler/network_layers.h"
#include "lib/compiler/offers.h"
#include "lib/ipc/canonical.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "lib/policy/team_locks.h"

namespace safehouse {
namespace {

constexpr uint32_t kDefaultHoldSeconds = 30;

bool IsNormalPath(std::string_view path) {
  return path.starts_with('/') && NormalizePath(path) == path && !Contains(path, '\0');
}

Result<> CheckFacts(const v1::CompileRequest& request) {
  bool valid =
      (request.platform() == v1::PLATFORM_LINUX || request.platform() == v1::PLATFORM_DARWIN) &&
      v1::NetworkMode_IsValid(request.network_mode()) && IsNormalPath(request.home()) &&
      (request.workdir().empty() || IsNormalPath(request.workdir()));
  for (const v1::PathOption& option : request.paths()) {
    valid = valid && IsNormalPath(option.path()) && option.layer() < layer::kLiveGrants &&
            option.kind() >= v1::PathOption::READ && option.kind() <= v1::PathOption::DENY;
  }
  for (const v1::EnclosingRepository& repository : request.enclosing_repositories()) {
    valid = valid && IsNormalPath(repository.root());
  }
  if (valid) return {};
  return FailWithCode(EINVAL, "cannot compile a policy",
                      "name the platform, and give paths that are absolute and normal");
}

// Turns sections into everything but the network's part of a policy.
class PolicyBuilder {
 public:
  PolicyBuilder(const v1::CompileRequest& request, const Selection& selection, Plan& plan,
                v1::CompileResponse& response)
      : request_(request), selection_(selection), plan_(plan), response_(response) {}

  Result<> Add(const Section& section) {
    std::optional<Strings> commands;
    const Statement* last_list = nullptr;
    for (const Statement* statement : section.statements) {
      if (selection_.Lifts(*statement)) continue;
      TRY(AddStatement(*statement, section));
      if (statement->key() != Key::kCommands) continue;
      if (!commands) commands.emplace();
      commands->insert(commands->end(), statement->items.begin(), statement->items.end());
      last_list = statement;
    }
    if (commands) LimitCommands(std::move(*commands), section.OriginOf(*last_list));
    return {};
  }

  void AddWorkdirAndOptions() {
    if (!request_.workdir().empty()) {
      *policy_.add_files() =
          MakeRule(v1::FileRule::ALLOW, kGrantWrite, request_.workdir(), layer::kWorkdir,
                   MakeOrigin("builtin:workdir", "The working directory"));
    }
    for (const v1::PathOption& option : request_.paths()) {
      const bool denies = option.kind() == v1::PathOption::DENY;
      const uint32_t grant = option.kind() == v1::PathOption::WRITE ? kGrantWrite : kGrantRead;
      *policy_.add_files() = MakeRule(
          denies ? v1::FileRule::DENY : v1::FileRule::ALLOW, denies ? kDenyAll : grant,
          option.path(), option.layer() == 0 ? layer::kFlags : option.layer(), option.origin());
    }
  }

  Result<> AddAppendedProfiles() {
    if (request_.appended_profiles().empty()) return {};
    AppendedProfiles appended = TRY(ReadAppendedProfiles(request_));
    for (v1::FileRule& rule : appended.files) *policy_.add_files() = std::move(rule);
    for (const std::string& form : appended.passthrough) policy_.add_seatbelt_passthrough(form);
    for (const auto& [name, value] : appended.environment_defaults) {
      (*policy_.mutable_environment()->mutable_defaults())[name] = value;
    }
    plan_.network_off = std::move(appended.network_off);
    plan_.warnings.insert(plan_.warnings.end(), appended.warnings.begin(), appended.warnings.end());
    return {};
  }

 private:
  Result<> AddStatement(const Statement& statement, const Section& section) {
    v1::EnvironmentPolicy& environment = *policy_.mutable_environment();
    switch (statement.key()) {
      case Key::kPath:
        AddPath(statement, section);
        break;
      case Key::kRequire: {
        v1::Requirement& requirement = *policy_.add_requirements();
        requirement.set_guarantee(statement.value);
        *requirement.mutable_origin() = section.OriginOf(statement);
        break;
      }
      case Key::kPassVariable:
      case Key::kSettingVariable:
        if (plan_.ceilings.empty() ||
            TRY(JudgeVariable(statement.value, section.OriginOf(statement), plan_,
                              request_.home()))) {
          *(statement.key() == Key::kPassVariable ? environment.add_pass()
                                                  : environment.add_settings()) = statement.value;
        }
        break;
      case Key::kKeyVariable:
        environment.add_keys(statement.value);
        break;
      case Key::kSetVariable:
        Assign(statement, *environment.mutable_set());
        break;
      case Key::kDefaultVariable:
        Assign(statement, *environment.mutable_defaults());
        break;
      case Key::kFollow:
        AddFollowed(statement, section);
        break;
      case Key::kRedactMode:
        // A ceiling only ever takes away.
        if (statement.value == "refuse" || section.layer != layer::kLocked) {
          policy_.mutable_redaction()->set_refuse(statement.value == "refuse");
        }
        break;
      case Key::kReveal:
        if (TRY(JudgeReveal(statement.value, section.OriginOf(statement), plan_, selection_,
                            request_.home()))) {
          policy_.mutable_redaction()->add_reveal(statement.value);
        }
        break;
      case Key::kRunRepo:
        response_.mutable_run()->set_repo(statement.value == "true");
        break;
      case Key::kRunCopy:
        response_.mutable_run()->set_copy(statement.value == "true");
        break;
      case Key::kRunSecret:
        if (!Contains(response_.run().secrets(), statement.value)) {
          response_.mutable_run()->add_secrets(statement.value);
        }
        if (!section.team.empty()) response_.mutable_run()->add_secrets_of_teams(statement.value);
        if (section.layer >= layer::kPolicyOptions)
          response_.mutable_run()->add_secrets_of_options(statement.value);
        break;
      case Key::kAskEnabled:
        if (statement.value == "false" || section.layer != layer::kLocked) {
          policy_.mutable_ask()->set_enabled(statement.value == "true");
          *policy_.mutable_ask()->mutable_disabled_by() = section.OriginOf(statement);
        }
        break;
      case Key::kAskSeconds:
        policy_.mutable_ask()->set_seconds(static_cast<uint32_t>(std::stoi(statement.value)));
        break;
      case Key::kAskNotify:
        policy_.mutable_ask()->set_notify(statement.value == "true");
        break;
      case Key::kAskTellAgent:
        policy_.mutable_ask()->set_tell_agent(statement.value == "true");
        break;
      case Key::kDarwinAllow:
      case Key::kDarwinDeny: {
        v1::DarwinRule& rule = *policy_.add_darwin();
        rule.set_deny(statement.key() == Key::kDarwinDeny);
        rule.set_operation(statement.value);
        rule.set_filter(statement.detail);
        for (const std::string& value : statement.items) rule.add_values(value);
        *rule.mutable_origin() = section.OriginOf(statement);
        break;
      }
      default:
        break;
    }
    return {};
  }

  void Assign(const Statement& statement,
              google::protobuf::Map<std::string, std::string>& variables) const {
    if (statement.path.choices.empty()) variables[statement.value] = statement.detail;
    for (std::string& path : ResolvePaths(statement.path, request_)) {
      variables[statement.value] = std::move(path);
    }
  }

  void AddFollowed(const Statement& statement, const Section& section) {
    const EntryOptions& options = statement.options;
    for (std::string& path : ResolvePaths(statement.path, request_)) {
      v1::FollowedFile& file = *policy_.add_followed();
      file.set_path(std::move(path));
      file.set_format(options.format);
      file.mutable_read()->Assign(options.read_keys.begin(), options.read_keys.end());
      file.mutable_write()->Assign(options.write_keys.begin(), options.write_keys.end());
      file.mutable_include()->Assign(options.include_keys.begin(), options.include_keys.end());
      *file.mutable_origin() = section.OriginOf(statement);
      file.set_layer(section.layer);
    }
  }

  void AddPath(const Statement& statement, const Section& section) {
    const int before = policy_.files_size();
    AppendFileRules(statement, section, request_, *policy_.mutable_files());
    for (int i = before; i < policy_.files_size() && !statement.options.initial.empty(); ++i) {
      v1::InitialFile& file = *policy_.add_initial_files();
      file.set_path(policy_.files(i).path());
      file.set_content(statement.options.initial);
    }
    const PathTemplate::Choice& last = statement.path.choices.back();
    if (policy_.files_size() == before && statement.info->effect == v1::FileRule::DENY &&
        section.layer > layer::kWorkdir && last.start == PathTemplate::Start::kVariable) {
      plan_.warnings.push_back(MakeNotice(
          Cat(DescribeOrigin(section.OriginOf(statement), request_.home()), ": \"", statement.value,
              "\" closes nothing, since ", last.variable, " is not set to a path"),
          Cat("give it a fallback: ${", last.variable, ":-~/PATH}")));
    }
  }

  // A command must be on every list.
  void LimitCommands(Strings listed, v1::Origin origin) {
    for (std::string& command : listed) {
      command = ExpandHome(command, request_.home());
      if (command.starts_with("./") && request_.workdir().empty()) command.clear();
      if (Contains(command, '/')) command = NormalizePath(command, request_.workdir());
    }
    std::erase_if(listed, [&](const std::string& command) {
      return command.empty() ||
             (policy_.has_commands() && !Contains(policy_.commands().allow(), command));
    });
    v1::CommandPolicy& commands = *policy_.mutable_commands();
    commands.mutable_allow()->Assign(listed.begin(), listed.end());
    *commands.mutable_origin() = std::move(origin);
  }

  const v1::CompileRequest& request_;
  const Selection& selection_;
  Plan& plan_;
  v1::CompileResponse& response_;
  v1::Policy& policy_ = *response_.mutable_policy();
};

// The rules of the modules in force, and the closed credentials of the others.
std::vector<Section> ModuleSections(const Selection& selection, v1::Policy& policy) {
  std::vector<Section> sections;
  for (const BuiltInModule& module : selection.catalogue->modules()) {
    const bool in_force = selection.IsInForce(&module);
    if (in_force) {
      sections.push_back(MakeSection(module.rules, LayerOf(module), selection.platform));
    } else if (!module.credentials.statements.empty()) {
      sections.push_back(MakeSection(module.credentials, layer::kBase, selection.platform));
      if (WorksOn(module, selection.platform)) sections.back().lifted_by = module.name;
    }
    if (!selection.chosen.contains(&module)) continue;
    v1::Module& listed = *policy.add_modules();
    listed.set_name(module.name);
    listed.set_kind(module.kind);
    if (in_force && selection.by_command.contains(&module)) {
      listed.set_is_command(true);
      listed.mutable_arguments()->Assign(module.arguments.begin(), module.arguments.end());
      for (const std::string& option : module.folder_options) listed.add_folder_options(option);
    }
    if (!in_force) {
      listed.set_note(Cat("Does nothing on ", PlatformName(selection.platform), "."));
    } else if (!module.leaves_sandbox.empty()) {
      listed.set_leaves_sandbox(true);
      listed.set_note(Cat("A way out of the sandbox: ", module.leaves_sandbox, ".",
                          module.note.empty() ? "" : " ", module.note));
    } else if (!module.note.empty()) {
      listed.set_note(module.note);
    }
  }
  return sections;
}

// A backup lies beside its original and starts with its name. Each rule costs time at launch, so
// these exist only where a grant that is not a default takes in the folder.
void DenyBackupsOfLogins(v1::Policy& policy) {
  Strings granted;
  for (const v1::FileRule& rule : policy.files()) {
    const bool whole = rule.pattern().empty() && !rule.only_itself();
    if (Allows(rule, v1::ACCESS_READ) &&
        rule.layer() >= (whole ? layer::kFeatures : layer::kWorkdir)) {
      granted.push_back(rule.path());
    }
  }
  for (int i = 0, count = policy.files_size(); i < count; ++i) {
    const v1::FileRule& login = policy.files(i);
    if (!Denies(login, v1::ACCESS_READ) || login.layer() >= layer::kFeatures ||
        !login.pattern().empty() ||
        (!IsWithin(login.path(), policy.home()) && login.origin().lifted_by().empty())) {
      continue;
    }
    const std::string_view folder = ParentOf(login.path());
    if (std::ranges::none_of(granted, [&](const auto& tree) { return IsWithin(folder, tree); })) {
      continue;
    }
    // A short name, such as `op`, starts too many others.
    const std::string_view name = BaseName(login.path());
    v1::FileRule backups = login;
    backups.clear_view();
    backups.set_path(std::string(folder));
    backups.set_pattern(Cat(name, name.size() < 4 ? ".*" : "*"));
    if (name.size() >= 4) backups.add_except(std::string(name));
    *policy.add_files() = std::move(backups);
  }
}

Result<v1::CompileResponse> CompileLayers(const v1::CompileRequest& request,
                                          const Governance& governance, Strings* objections) {
  TRY(CheckFacts(request));
  Plan plan = TRY(PlanLayers(request, governance, objections));
  const Selection selection = TRY(SelectModules(request, plan));

  v1::CompileResponse response;
  v1::Policy& policy = *response.mutable_policy();
  policy.set_platform(request.platform());
  policy.set_home(request.home());
  policy.set_workdir(request.workdir());
  policy.mutable_ask()->set_enabled(true);
  policy.mutable_ask()->set_seconds(kDefaultHoldSeconds);
  policy.mutable_ask()->set_tell_agent(true);
  for (const auto& team : governance.teams) {
    v1::TeamStamp& stamp = *policy.add_teams();
    stamp.set_name(team->name);
    stamp.set_version(team->version);
    response.mutable_team_secrets()->Add(team->secrets.begin(), team->secrets.end());
  }

  std::vector<Section> modules = ModuleSections(selection, policy);
  for (Section& section : modules) section.omits_reasons = request.for_launch();
  auto sections = Mapped(modules, [](const Section& section) { return &section; });
  for (const Section& section : plan.sections) sections.push_back(&section);

  PolicyBuilder builder(request, selection, plan, response);
  for (const Section* section : sections) TRY(builder.Add(*section));
  builder.AddWorkdirAndOptions();
  TRY(builder.AddAppendedProfiles());
  DenyBackupsOfLogins(policy);
  for (const Section& ceiling : plan.ceilings) TRY(builder.Add(ceiling));
  *policy.mutable_network() = TRY(LayerNetwork(request, sections, selection, plan));
  TRY(LayerLimits(request, plan, policy));
  LayerGit(request, plan, governance, policy);
  ApplyExceptions(request, plan, policy);
  LockForbidden(request, selection, policy);
  ListOffers(request, selection, policy);
  TRY(JudgeRequest(request, plan, selection, policy));

  for (const std::string& source : plan.sources) policy.add_sources(source);
  for (const std::string& file : policy.network().ca_files()) policy.add_sources(file);
  response.set_wants_repositories(plan.restricts_by_repository);
  if (policy.network().mode() == v1::NETWORK_MODE_ALLOWLIST) {
    for (const std::string& url : plan.pinned_remotes) response.add_approved_remotes(url);
  }
  for (v1::Notice& warning : plan.warnings) *response.add_warnings() = std::move(warning);
  return response;
}

bool HasTrial(const std::shared_ptr<const TeamSet>& team) {
  return !team->trial.statements.empty() ||
         std::ranges::any_of(team->repositories, [](const RepositoryRules& repository) {
           return !repository.trial.statements.empty();
         });
}

}  // namespace

Result<v1::CompileResponse> CompilePolicy(const v1::CompileRequest& request,
                                          const Governance& governance) {
  v1::CompileResponse response = TRY(CompileLayers(request, governance, nullptr));
  if (std::ranges::any_of(governance.teams, HasTrial)) {
    v1::Policy trial = CompileTrial(request, governance, response.policy());
    *response.mutable_policy()->mutable_trial() = std::move(trial);
  }
  return response;
}

v1::Policy CompileTrial(const v1::CompileRequest& request, const Governance& governance,
                        const v1::Policy& enforced) {
  Strings objections;
  const Result<v1::CompileResponse> compiled = CompileLayers(request, governance, &objections);
  if (!compiled) objections.push_back(compiled.error().cause);
  v1::Policy trial;
  trial.set_home(request.home());
  trial.mutable_objections()->Assign(objections.begin(), objections.end());
  if (!compiled) return trial;
  const v1::Policy& locked = compiled->policy();
  // Each rule costs a launch time, so only those that the trial adds are kept.
  std::set<std::string> in_force;
  for (const v1::FileRule& rule : enforced.files()) {
    if (IsTeamLock(rule)) in_force.insert(rule.SerializeAsString());
  }
  for (const v1::FileRule& rule : locked.files()) {
    if (IsTeamLock(rule) && !in_force.contains(rule.SerializeAsString())) *trial.add_files() = rule;
  }
  if (CanonicalBytes(locked.network()) != CanonicalBytes(enforced.network())) {
    *trial.mutable_network() = locked.network();
  }
  if (locked.commands().SerializeAsString() != enforced.commands().SerializeAsString() &&
      locked.has_commands()) {
    *trial.mutable_commands() = locked.commands();
  }
  *trial.mutable_bans() = locked.bans();
  *trial.mutable_requirements() = locked.requirements();
  *trial.mutable_git() = locked.git();
  return trial;
}

}  // namespace safehouse
