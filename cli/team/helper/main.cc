// safehouse-policy: see lib/ipc/policy_helper.h.
#include <csignal>

#include "cli/team/helper/authoring.h"
#include "cli/team/helper/check.h"
#include "cli/team/helper/fetch.h"
#include "cli/team/helper/http.h"
#include "lib/base/files.h"
#include "lib/compiler/plan.h"

namespace safehouse {
namespace {

template <typename Request, typename Response>
Result<std::string> Serve(Result<Response> (*handle)(const Request&)) {
  Request request;
  if (!request.ParseFromString(TRY(ReadAll(STDIN_FILENO, 16 * kMebibyte)))) {
    return Fail("cannot read the request", "install Safehouse again");
  }
  return TRY(handle(request)).SerializeAsString();
}

Result<std::string> Answer(std::string_view verb) {
  if (verb == "check") return Serve(CheckPolicyFile);
  if (verb == "keygen") return Serve(MakeKeyFiles);
  if (verb == "sign") return Serve(SignDirectory);
  if (verb == "fetch") return Serve(FetchSet);
  if (verb == "post") return Serve(PostOverHttp);
  return Fail("this program is a helper of safehouse",
              "run `safehouse policy` or `safehouse team`");
}

}  // namespace
}  // namespace safehouse

int main(int argc, char** argv) {
  (void)std::signal(SIGPIPE, SIG_IGN);
  const auto answer = safehouse::Answer(argc == 2 ? argv[1] : "");
  const std::string bytes =
      answer ? *answer
             : safehouse::MakeNotice(answer.error().cause, answer.error().fix).SerializeAsString();
  return safehouse::WriteAll(STDOUT_FILENO, bytes) && answer ? 0 : 1;
}
