#include "cli/requests/answer.h"

#include "cli/allow/grant.h"
#include "cli/common/session_calls.h"
#include "lib/policy/features.h"
#include "lib/policy/requests.h"

namespace safehouse {
namespace {

Result<std::optional<std::string>> Save(const v1::AccessRequest& request, DaemonClient& daemon) {
  const std::string home = TRY(FindLocations()).home;
  const bool is_url = request.kind() == v1::AccessRequest::URL;
  const Grant grant =
      TRY(is_url || request.kind() == v1::AccessRequest::FEATURE
              ? Grant::Parse("feature", is_url ? Cat(NameOf(Feature::kOpenUrls)) : request.target(),
                             home)
              : Grant::Parse(VerbOf(request), request.target() + (request.is_folder() ? "/" : ""),
                             home));
  // The path had no link in it when the person was asked.
  if (!grant.file.links.empty()) return RefuseLink(grant);
  const v1::SessionPolicy session = TRY(FetchSessionPolicy(daemon, request.session()));
  const GrantScope scope =
      request.answer() == v1::CHOICE_USER ? GrantScope::kUser : GrantScope::kProject;
  return SaveGrantTo(GrantHome::OfSession(scope, session.policy()), grant, daemon);
}

}  // namespace

Result<Answered> AnswerRequest(const std::string& id, v1::Choice choice) {
  v1::RequestAnswer answer;
  answer.set_id(id);
  answer.set_choice(choice);
  DaemonClient daemon = TRY(DaemonClient::Connect());
  Answered answered{TRY(daemon.Call<v1::AccessRequest>("safehouse.v1.Requests/Answer", answer))};
  if (choice != v1::CHOICE_PROJECT && choice != v1::CHOICE_USER) return answered;
  answered.saved_in =
      TRY(Explained(Save(answered.request, daemon),
                    answered.request.next_launch() ? "cannot save it"
                                                   : "the session has it, but it was not saved"));
  return answered;
}

}  // namespace safehouse
