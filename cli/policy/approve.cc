#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/daemon_client.h"
#include "lib/policy/secret_content.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "safehouse/v1/policies.pb.h"
#include "sandbox/resolve/git_rules.h"
#include "sandbox/resolve/options/options.h"

namespace safehouse {
namespace {

// The directory of the file that the operand names, or that directory itself.
Result<std::string> ProjectOfOperand(const Arguments& arguments) {
  const std::string here = TRY(RealPath("."));
  if (arguments.operands.empty()) return here;
  std::string path = NormalizePath(arguments.operands[0], here);
  if (BaseName(path) == kProjectPolicyName) {
    path = std::string(ParentOf(path));
  } else if (FileType(path) != 0 && FileType(path + "/") != S_IFDIR) {
    return Fail(Cat(path, " is no project's ", kProjectPolicyName),
                "only those need approval; use any other file with --policy");
  }
  // A project that is gone can still be revoked.
  return RealPath(path).value_or(path);
}

// As a launch there would have them, with no options.
Result<v1::CompileRequest> ProjectFacts(const std::string& project) {
  Arguments arguments;
  arguments.options.push_back({"workdir", project});
  v1::CompileRequest request = TRY(ReadLaunchOptions(arguments, {})).request;
  const GitLayout git = FindGitLayout(project);
  request.set_git_directory(git.common_directory);
  const Strings remotes = RemoteUrls(git);
  for (const std::string& url : remotes) request.add_remote_urls(WithoutCredentials(url));
  for (const std::string& url : SubmoduleUrls(project, remotes))
    request.add_submodule_urls(WithoutCredentials(url));
  return request;
}

std::string DescribeChanges(const v1::ReviewResponse& review, std::string_view project) {
  std::string opens;
  std::string closes;
  for (const v1::PolicyChange& change : review.changes()) {
    std::string line = Printable(change.text());
    if (change.line() != 0) line += Styled(Style::kDim, Cat(" (line ", change.line(), ")"));
    if (!change.risk().empty()) {
      opens += Cat(Styled(Style::kRed, "  ! "), line, "\n      ",
                   Styled(Style::kRed, Cat("risky: ", Printable(change.risk()))), "\n");
    } else {
      (change.widens() ? opens : closes) += Cat(change.widens() ? "  + " : "  - ", line, "\n");
    }
  }
  // What opens comes last, so that a long list of restrictions cannot scroll it away.
  const std::string where = Cat("Sessions in ", Printable(project));
  return Cat(closes.empty() ? "" : Cat(where, " would:\n", closes),
             opens.empty() ? "It opens nothing new.\n" : Cat(where, " could newly:\n", opens));
}

JsonObject ReviewAsJson(const v1::ReviewResponse& review, std::string_view project, bool approved) {
  std::vector<JsonObject> changes;
  for (const v1::PolicyChange& change : review.changes()) {
    changes.push_back(JsonObject()
                          .Text("change", change.text())
                          .Bool("widens", change.widens())
                          .Text("risk", change.risk())
                          .Number("line", change.line()));
  }
  return JsonObject()
      .Text("file", JoinPath(project, kProjectPolicyName))
      .Bool("approved", approved)
      .Objects("changes", changes);
}

Result<int> RunPolicyApprove(const Arguments& arguments) {
  DaemonClient daemon = TRY(DaemonClient::Connect());
  const std::string project = TRY(ProjectOfOperand(arguments));
  // Read once: what is stored is what was shown, whatever happens to the file meanwhile.
  const v1::CompileRequest facts = TRY(ProjectFacts(project));
  const auto review = TRY(daemon.Call<v1::ReviewResponse>("safehouse.v1.Policies/Review", facts));
  const std::string shown = AbbreviateHome(project, facts.home());
  if (review.up_to_date() && !facts.has_project_policy()) {
    return Fail(Cat("there is no ", kProjectPolicyName, " in ", shown, ", and nothing to approve"),
                "`safehouse policy init` writes one");
  }
  const bool as_json = arguments.Has("json");
  bool approved = review.up_to_date();
  if (!approved) {
    if (!as_json) Print(DescribeChanges(review, shown));
    // Nobody should say yes to what was not put into words.
    approved = arguments.Has("yes") || (!as_json && TRY(Confirm("Approve?")));
    if (approved) TRY(daemon.Call<v1::ReviewResponse>("safehouse.v1.Policies/Approve", facts));
  }
  Report(arguments, ReviewAsJson(review, project, approved),
         review.up_to_date() ? "approved already"
         : approved          ? "approved"
                             : "not approved");
  return approved ? 0 : 1;
}

Result<int> RunPolicyRevoke(const Arguments& arguments) {
  DaemonClient daemon = TRY(DaemonClient::Connect());
  v1::RevokeRequest request;
  request.set_project(TRY(ProjectOfOperand(arguments)));
  const bool revoked =
      TRY(daemon.Call<v1::RevokeResponse>("safehouse.v1.Policies/Revoke", request)).revoked();
  const std::string file = JoinPath(request.project(), kProjectPolicyName);
  return Report(arguments, JsonObject().Text("file", file).Bool("revoked", revoked),
                revoked ? Cat("revoked ", Printable(file), "; running sessions keep what they have")
                        : Cat(Printable(file), " is not approved"));
}

const CommandHandler kPolicyApproveCommand("policy approve", RunPolicyApprove);
const CommandHandler kPolicyRevokeCommand("policy revoke", RunPolicyRevoke);

}  // namespace
}  // namespace safehouse
