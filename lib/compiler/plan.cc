#include "lib/compiler/plan.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/compiler/catalogue.h"
#include "lib/compiler/exceptions.h"
#include "lib/compiler/project_versions.h"
#include "lib/compiler/reader.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

constexpr int kMaxRepeats = 100;

Section TeamSection(const TeamSet& team, const PolicyFile& file, uint32_t layer,
                    v1::Platform platform) {
  Section section = MakeSection(file, layer, platform);
  section.team = team.Stamp();
  return section;
}

// The workdir and the repositories in the session's reach, with every remote, in normal form, that
// each has or was seen to have.
RemotesByRoot RepositoriesInReach(const v1::CompileRequest& request, const Governance& governance) {
  RemotesByRoot repositories;
  const auto add = [&](const std::string& root, const auto& urls) {
    Strings& remotes = repositories[root];
    for (const std::string& url : urls) remotes.push_back(NormalRemote(url));
  };
  add(request.workdir(), request.remote_urls());
  add(request.workdir(), governance.pinned_remotes);
  for (const v1::EnclosingRepository& repository : request.enclosing_repositories()) {
    add(repository.root(), repository.remote_urls());
  }
  for (const auto& [root, urls] : governance.seen_remotes) add(root, urls);
  return repositories;
}

// True if one more repository in the session's reach could bring more restrictions.
bool RestrictsByRepository(const TeamSet& team) {
  const auto starts_at_root = [](const Statement& statement) {
    return std::ranges::any_of(statement.path.choices, [](const PathTemplate::Choice& choice) {
      return choice.start == PathTemplate::Start::kWorkdir;
    });
  };
  const auto restricts = [](const RepositoryRules& repository) {
    return !repository.locked.statements.empty() ||
           !std::ranges::all_of(repository.rules.statements, Widens);
  };
  return std::ranges::any_of(team.repositories, restricts) ||
         std::ranges::any_of(team.locked.statements, starts_at_root);
}

void PlanTeams(const v1::CompileRequest& request, const Governance& governance, Plan& plan) {
  if (governance.teams.empty()) return;
  const auto add_ceiling = [&](const TeamSet& team, const PolicyFile& locked, const Strings& roots,
                               bool unapproved) {
    Section ceiling = TeamSection(team, locked, layer::kLocked, request.platform());
    ceiling.roots = roots;
    ceiling.unapproved = unapproved;
    if (!ceiling.statements.empty()) plan.ceilings.push_back(std::move(ceiling));
  };
  const RemotesByRoot in_reach = RepositoriesInReach(request, governance);
  const Strings all_roots = Mapped(in_reach, &RemotesByRoot::value_type::first);
  // Teams share their layers, and within a layer the stricter rule wins.
  for (const auto& team : governance.teams) {
    plan.sections.push_back(
        TeamSection(*team, team->defaults, layer::kTeamDefaults, request.platform()));
    add_ceiling(*team, team->locked, all_roots, false);
    if (plan.objections != nullptr) add_ceiling(*team, team->trial, all_roots, false);
    plan.restricts_by_repository |= RestrictsByRepository(*team);
  }
  const Strings pinned_remotes = Mapped(governance.pinned_remotes, NormalRemote);
  Strings unpinned;
  for (const std::string& url : request.remote_urls()) {
    std::string remote = NormalRemote(url);
    if (!Contains(pinned_remotes, remote)) unpinned.push_back(std::move(remote));
  }
  bool awaits_approval = false;
  for (const auto& team : governance.teams) {
    for (const RepositoryRules& repository : team->repositories) {
      Strings roots;
      for (const auto& [root, remotes] : in_reach) {
        if (MatchesAnyRemote(repository.remotes, remotes)) roots.push_back(root);
      }
      if (roots.empty()) continue;
      const bool pinned = MatchesAnyRemote(repository.remotes, pinned_remotes);
      add_ceiling(*team, repository.locked, roots, !pinned);
      if (plan.objections != nullptr) add_ceiling(*team, repository.trial, roots, !pinned);
      Section& section = plan.sections.emplace_back(
          TeamSection(*team, repository.rules, layer::kTeamDefaults + 1, request.platform()));
      section.roots = std::move(roots);
      if (pinned) continue;
      section.unapproved = true;
      const size_t withheld = std::erase_if(
          section.statements, [](const Statement* statement) { return Widens(*statement); });
      if (withheld > 0 && MatchesAnyRemote(repository.remotes, unpinned)) awaits_approval = true;
    }
  }
  PlanExceptions(request, governance, plan);
  if (!awaits_approval) return;
  plan.warnings.push_back(
      UnpinnedRemoteNotice(Join(unpinned, ", "), "what your team grants to it"));
}

Result<Section> FindNamedPolicy(const std::string& name, uint32_t layer,
                                const v1::CompileRequest& request, const Governance& governance,
                                Plan& plan) {
  if (IsPlainName(name) && !request.config_directory().empty()) {
    const std::string path = NamedPolicyPath(request.config_directory(), name);
    if (const auto content = TRY(ReadFileIfPresent(path))) {
      plan.sources.push_back(path);
      return MakeSection(*TRY(plan.Read(path, *content)), layer, request.platform());
    }
  }
  std::vector<Section> found;
  Strings known;
  for (const auto& team : governance.teams) {
    for (const auto& [candidate, file] : team->named) {
      known.push_back(candidate);
      if (name == candidate || name == Cat(team->name, ":", candidate)) {
        found.push_back(TeamSection(*team, file, layer, request.platform()));
      }
    }
  }
  if (found.size() == 1) return found[0];
  if (found.size() > 1) {
    return Fail(Cat("several teams have a policy called `", name, "`"),
                Cat("write --policy TEAM:", name));
  }
  if (TRY(Catalogue::Get())->Find(name) != nullptr) {
    return Fail(Cat("`", name, "` is a built-in module"), Cat("write --enable ", name));
  }
  return Fail(
      Cat("there is no policy called `", name, "`"),
      SuggestName(name, known, "`safehouse policy list` shows the names; a file is ./FILE"));
}

}  // namespace

v1::Origin Section::OriginOf(const Statement& statement) const {
  v1::Origin origin = MakeOrigin(source, omits_reasons ? std::string_view() : statement.options.why,
                                 statement.line);
  if (!team.empty()) origin.set_team(team);
  const std::string& feature = lifted_by.empty() ? statement.options.unless : lifted_by;
  if (!feature.empty()) origin.set_lifted_by(feature);
  return origin;
}

Section MakeSection(const PolicyFile& file, uint32_t layer, v1::Platform platform) {
  Section section{file.source, layer};
  section.statements.reserve(file.statements.size());
  for (const Statement& statement : file.statements) {
    if (statement.AppliesTo(platform)) section.statements.push_back(&statement);
  }
  return section;
}

Result<const PolicyFile*> Plan::Read(std::string_view source, std::string_view content) {
  const PolicyFile& file = *files.emplace_back(TRY(ReadPolicyCached(source, content)));
  const Catalogue& catalogue = *TRY(Catalogue::Get());
  TRY(catalogue.CheckNames(file));
  return &file;
}

Result<> Plan::Enforce(Result<> verdict) const {
  if (!verdict && withholds_exception)
    verdict.error().fix =
        "an exception waits for you to approve this project's git remote: safehouse policy approve";
  if (verdict || objections == nullptr) return verdict;
  if (!Contains(*objections, verdict.error().cause)) objections->push_back(verdict.error().cause);
  return {};
}

Result<Plan> PlanLayers(const v1::CompileRequest& request, const Governance& governance,
                        Strings* objections) {
  if (request.policies_size() > kMaxRepeats || request.appended_profiles_size() > kMaxRepeats) {
    return Fail(Cat("more than ", kMaxRepeats, " policies or profiles"), "merge some of them");
  }
  Plan plan;
  plan.pinned_remotes = governance.pinned_remotes;
  plan.objections = objections;
  const auto add_file = [&](const v1::SourceFile& file, uint32_t layer) -> Result<> {
    const PolicyFile& read = *TRY(plan.Read(file.path(), file.content()));
    plan.sections.push_back(MakeSection(read, layer, request.platform()));
    return {};
  };
  PlanTeams(request, governance, plan);
  if (request.has_user_policy()) TRY(add_file(request.user_policy(), layer::kUser));
  TRY(PlanProject(request, governance.project, plan));
  uint32_t layer = layer::kPolicyOptions;
  for (const v1::PolicyOption& option : request.policies()) {
    if (option.has_file()) {
      TRY(add_file(option.file(), layer++));
    } else {
      Section named = TRY(FindNamedPolicy(option.name(), layer++, request, governance, plan));
      plan.sections.push_back(std::move(named));
    }
  }
  return plan;
}

std::string NamedPolicyPath(std::string_view config_directory, std::string_view name) {
  return JoinPath(config_directory, Cat("policies/", name, ".toml"));
}

v1::Notice UnpinnedRemoteNotice(std::string_view remote, std::string_view withheld) {
  return MakeNotice(Cat("the git remote ", remote, " is new to this project, so ", withheld,
                        " is left out (review: safehouse policy approve)"),
                    "");
}

v1::Notice MakeNotice(std::string text, std::string fix) {
  v1::Notice notice;
  notice.set_text(std::move(text));
  notice.set_fix(std::move(fix));
  return notice;
}

}  // namespace safehouse
