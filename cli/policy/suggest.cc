#include "cli/common/query_options.h"
#include "cli/common/session_calls.h"
#include "cli/policy/policy_draft.h"
#include "lib/base/json.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

JsonObject DraftToJson(const PolicyDraft& draft, const std::string& session) {
  const auto withheld = Mapped(draft.withheld, [](const PolicyDraft::Withheld& item) {
    return JsonObject()
        .Text("operation", item.operation)
        .Text("target", item.target)
        .Text("reason", item.reason);
  });
  const auto features = Mapped(draft.features, [](const PolicyDraft::Proposal& item) {
    return JsonObject()
        .Text("name", item.feature)
        .Text("cost", item.cost)
        .Bool("enabled", !item.sensitive);
  });
  return JsonObject()
      .Text("session", session)
      .Objects("features", features)
      .Bool("repo", draft.whole_repository)
      .Texts("read", draft.read)
      .Texts("write", draft.write)
      .Texts("sockets", draft.sockets)
      .Texts("hosts", draft.hosts)
      .Objects("withheld", withheld)
      .Text("policy", DraftToToml(draft, session));
}

Result<int> RunPolicySuggest(const Arguments& arguments) {
  std::string reference = TRY(SessionOf(arguments));
  if (reference.empty()) reference = arguments.operands.empty() ? "last" : arguments.operands[0];
  DaemonClient daemon = TRY(DaemonClient::Connect());
  const v1::SessionPolicy session = TRY(FetchSessionPolicy(daemon, reference));
  v1::DenialQuery query;
  query.set_session(session.id());
  query.set_include_quiet(arguments.Has("all"));
  const v1::DenialBatch denials = TRY(FetchDenials(daemon, query));
  const PolicyDraft draft = DraftPolicy(session.policy(), denials);
  Report(arguments, DraftToJson(draft, session.id()), DraftToToml(draft, session.id()));
  PrintNotices(denials.warnings());
  return 0;
}

const CommandHandler kPolicySuggestCommand("policy suggest", RunPolicySuggest);

}  // namespace
}  // namespace safehouse
