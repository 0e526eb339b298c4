// safehouse-policy: the commands that check and sign, and the calls of lib/ipc/policy_helper.h.
#include <csignal>

#include "cli/team/helper/fetch.h"
#include "cli/team/helper/http.h"
#include "lib/base/files.h"
#include "lib/compiler/plan.h"
#include "lib/term/command.h"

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

}  // namespace
}  // namespace safehouse

int main(int argc, char** argv) {
  using namespace safehouse;
  const std::string_view verb = argc == 2 ? argv[1] : "";
  if (verb != "fetch" && verb != "post") return Dispatch("safehouse-policy", argc, argv);
  (void)std::signal(SIGPIPE, SIG_IGN);
  const auto answer = verb == "fetch" ? Serve(FetchSet) : Serve(PostOverHttp);
  const std::string bytes =
      answer ? *answer : MakeNotice(answer.error().cause, answer.error().fix).SerializeAsString();
  return WriteAll(STDOUT_FILENO, bytes) && answer ? 0 : 1;
}
