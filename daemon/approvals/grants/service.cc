#include "daemon/approvals/approvals.h"
#include "daemon/approvals/grants/toml_edit.h"
#include "daemon/audit/chain.h"
#include "daemon/server/rpc_service.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/compiler/reader.h"
#include "safehouse/v1/audit.grpc.pb.h"

namespace safehouse {
namespace {

Result<std::string> WithGrant(const v1::SaveGrantRequest& request, std::string_view text) {
  TRY(ReadPolicy(request.path(), text));
  std::string edited = TRY(AddListEntry(
      text, {request.table(), request.key(), request.entry(), request.may_be_private()}));
  TRY(ReadPolicy(request.path(), edited));
  return edited;
}

// The approved version gets the same edit as the file, so whatever else waits goes on waiting.
// Returns whether anything does.
Result<bool> ApproveGrantAlone(Database& database, const v1::SaveGrantRequest& request) {
  const std::string workdir(ParentOf(request.path()));
  const std::string approved = TRY(ReadProjectHistory(database, workdir)).approved.value_or("");
  const std::string widened = TRY(WithGrant(request, approved));
  TRY(StoreApproval(database, workdir, widened));
  return widened != TRY(WithGrant(request, request.content()));
}

class GrantService final : public RpcService<v1::Grants> {
  using RpcService::RpcService;

  UNARY_RPC(Save, SaveGrantRequest, SaveGrantResponse) {
    if (Printable(request.entry()) != request.entry()) {
      return FailWithCode(EINVAL, "cannot save a grant with control characters");
    }
    v1::SaveGrantResponse response;
    response.set_content(TRY(WithGrant(request, request.content())));
    if (request.written() == v1::SaveGrantRequest::WRITTEN_NOT_YET) return response;
    const auto record = [&](Database& database) -> Result<> {
      if (request.written() == v1::SaveGrantRequest::WRITTEN_TO_PROJECT) {
        response.set_other_edits_pending(TRY(ApproveGrantAlone(database, request)));
      }
      return AppendAuditNote(database, {"grant.save", request.path(),
                                        Cat(request.table(), request.table().empty() ? "" : ".",
                                            request.key(), " ", request.entry())});
    };
    TRY(store_.Write(record));
    return response;
  }
};

}  // namespace

void StartGrantService(const DaemonContext& context) { context.server.Add<GrantService>(context); }

}  // namespace safehouse
