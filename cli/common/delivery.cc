#include "cli/common/delivery.h"

#include "lib/term/output.h"

namespace safehouse {

Result<v1::FlushResponse> FlushRecords(DaemonClient& daemon, uint32_t seconds) {
  constexpr int kSpareSeconds = 3;
  v1::FlushRequest request;
  request.set_timeout_seconds(seconds);
  return daemon.Call<v1::FlushResponse>("safehouse.v1.Teams/Flush", request,
                                        static_cast<int>(seconds) + kSpareSeconds);
}

Error DescribeUndelivered(const v1::ExportStatus& status) {
  return {Cat(Counted(static_cast<size_t>(UndeliveredIn(status)), "record"), " did not reach ",
              status.endpoint().empty() ? "the receiver" : status.endpoint(), ": ",
              status.error().empty() ? "it has not answered yet" : status.error()),
          status.fix()};
}

JsonObject ExportAsJson(const v1::ExportStatus& status) {
  return JsonObject()
      .Text("kind", "export")
      .Text("endpoint", status.endpoint())
      .Texts("headers", status.header_names())
      .Bool("detail", status.sends_detail())
      .Number("waiting", status.waiting())
      .Number("rejected", status.rejected())
      .Text("error", status.error())
      .Text("fix", status.fix())
      .TimeOrNull("delivered", status.delivered_micros());
}

}  // namespace safehouse
