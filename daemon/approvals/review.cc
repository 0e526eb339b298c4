
#include "daemon/approvals/approvals.h"
#include "daemon/approvals/governed.h"
#include "lib/compiler/project_versions.h"
#include "lib/compiler/statement_text.h"

namespace safehouse {
namespace {

void AddChange(v1::ReviewResponse& review, bool widens, std::string text, std::string risk,
               uint32_t line = 0) {
  v1::PolicyChange& change = *review.add_changes();
  change.set_widens(widens);
  change.set_text(std::move(text));
  change.set_risk(std::move(risk));
  change.set_line(line);
}

void ReviewRemotes(const v1::CompileRequest& request, const Governance& governance,
                   v1::ReviewResponse& review) {
  const Strings now = RemotesOf(request);
  const Strings& pinned = governance.pinned_remotes;
  for (const std::string& url : now) {
    if (Contains(pinned, url) && !(governance.remotes_in_doubt && !governance.teams.empty()))
      continue;
    AddChange(review, true, Cat("count ", url, " as the project's git remote"),
              "brings its host and your team's rules for it, and a session could have added it");
  }
  for (const std::string& url : StorableRemotes(request.submodule_urls())) {
    if (Contains(governance.pinned_submodules, url)) continue;
    AddChange(review, true, Cat("count ", url, " as a submodule's git remote"),
              "git-remote and gh then reach it, and a session could have added it");
  }
  std::set<std::string> earlier(pinned.begin(), pinned.end());
  const auto seen = governance.seen_remotes.find(request.workdir());
  if (seen != governance.seen_remotes.end())
    earlier.insert(seen->second.begin(), seen->second.end());
  for (const std::string& url : earlier) {
    if (Contains(now, url)) continue;
    AddChange(review, true, Cat("leave behind the git remote ", url),
              governance.teams.empty()
                  ? ""
                  : "ends your team's restrictions for it, and a session could have removed it");
  }
}

bool SaysNothing(const Statement& statement) {
  return IsExpectation(statement) ||
         (statement.key() == Key::kAllowHost && statement.value.empty());
}

}  // namespace

Result<v1::ReviewResponse> ReviewProject(const v1::CompileRequest& request,
                                         const Governance& governance) {
  const ProjectHistory& history = governance.project;
  std::optional<std::string> content;
  if (request.has_project_policy()) content = request.project_policy().content();
  const Governance of_teams{
      .teams = governance.teams, .user = governance.user, .today = governance.today};
  Governance once_approved = of_teams;
  once_approved.project = {content};
  once_approved.pinned_remotes = RemotesOf(request);
  TRY(CompilePolicy(request, once_approved));
  v1::CompileRequest bare = request;
  bare.clear_project_policy();
  const v1::CompileResponse baseline = TRY(CompilePolicy(bare, of_teams));
  const Evaluator without_it(baseline.policy());
  const Catalogue& catalogue = *TRY(Catalogue::Get());

  Plan reader;
  const std::string& path = request.project_policy().path();
  const PolicyFile& current = *TRY(reader.Read(path, content.value_or("")));
  const PolicyFile& approved =
      *TRY(reader.Read("the approved version", history.approved.value_or("")));
  v1::ReviewResponse review;
  std::set<std::string> known = IdentitiesIn(approved);
  for (const Statement& statement : current.statements) {
    if (SaysNothing(statement) || !known.insert(IdentityOf(statement)).second) continue;
    // Approved, even `allowlist` can widen: it outranks the user's own `off`.
    const bool widens = Widens(statement) ||
                        (statement.key() == Key::kNetworkMode && statement.value == "allowlist" &&
                         baseline.policy().network().mode() == v1::NETWORK_MODE_OFF);
    AddChange(review, widens, DescribeStatement(statement),
              widens ? RiskOf(statement, request, without_it, catalogue) : "", statement.line);
  }
  std::vector<const PolicyFile*> earlier{&approved};
  for (const std::string& held : history.held) {
    earlier.push_back(TRY(reader.Read("an earlier version", held)));
  }
  std::set<std::string> kept = IdentitiesIn(current);
  for (const PolicyFile* file : earlier) {
    for (const Statement& statement : file->statements) {
      if (SaysNothing(statement) || (Widens(statement) && file != &approved) ||
          !kept.insert(IdentityOf(statement)).second) {
        continue;
      }
      if (Widens(statement)) {
        AddChange(review, false, Cat("no longer ", DescribeStatement(statement)), "");
      } else {
        AddChange(review, true, Cat("drop the restriction \"", DescribeStatement(statement), "\""),
                  "it is in force until you approve");
      }
    }
  }
  ReviewRemotes(request, governance, review);
  review.set_up_to_date(review.changes().empty() && history.approved == content &&
                        history.held.empty());
  return review;
}

}  // namespace safehouse
