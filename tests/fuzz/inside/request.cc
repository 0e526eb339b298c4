#include "lib/base/quoting.h"
#include "lib/policy/host_name.h"
#include "lib/policy/requests.h"
#include "sandbox/guard/inside_request.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

void CheckAccepted(std::string_view bytes) {
  const Result<v1::InsideRequest> request = ReadInsideRequest(bytes);
  if (!request) return REQUIRE(!request.error().cause.empty() && !request.error().fix.empty());
  REQUIRE(request->action_case() != v1::InsideRequest::ACTION_NOT_SET);
  REQUIRE(request->ask().reason().size() <= kMaxReasonBytes &&
          !Contains(request->ask().target(), '\0'));
  for (const std::string& word : request->ports().lsof_arguments())
    REQUIRE(Printable(word) == word && word.find_first_of("@/+.") == std::string::npos);
  if (!request->has_open()) return;
  const std::string& url = request->open().url();
  REQUIRE(url.starts_with("http") && Printable(url) == url && !Contains(url, ' '));
  REQUIRE(AuthorityOf(url).find_first_of("@\\/") == std::string::npos);
  REQUIRE(!IsLoginPage("codex", url) || AuthorityOf(url) == "auth.openai.com");
}

FUZZ_CHECK(InsideRequest) { CheckAccepted(bytes); }

FUZZ_CHECK(Url) {
  if (!IsValidUtf8(bytes)) return;
  v1::InsideRequest request;
  request.mutable_open()->set_url(std::string(bytes));
  CheckAccepted(request.SerializeAsString());
}

FUZZ_CHECK(PortQuery) {
  v1::InsideRequest request;
  for (const std::string_view word : Split(bytes, ' '))
    request.mutable_ports()->add_lsof_arguments(std::string(word));
  CheckAccepted(request.SerializeAsString());
}

FUZZ_CHECK(QuestionStaysText) {
  v1::AccessRequest request;
  for (std::string* field : {request.mutable_process(), request.mutable_target(),
                             request.mutable_reason(), request.mutable_workdir()}) {
    *field = bytes;
  }
  REQUIRE(!HasControlCharacter(DescribeRequest(request, "/home/ann")));
  for (const auto& detail : DetailsOf(request, "/home/ann"))
    REQUIRE(!HasControlCharacter(detail.second));
}

}  // namespace
}  // namespace safehouse
