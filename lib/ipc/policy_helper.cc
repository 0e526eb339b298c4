#include "lib/ipc/policy_helper.h"

#include "lib/base/process.h"
#include "lib/ipc/locations.h"
#include "safehouse/v1/compile.pb.h"

namespace safehouse {

Result<> CallPolicyHelperInto(std::string_view verb, const google::protobuf::MessageLite& request,
                              google::protobuf::MessageLite& response, int timeout_seconds) {
  const std::string program = TRY(FindOwnProgram(kPolicyHelperName));
  // Never in the caller's directory, which a session may have prepared for git.
  const ProcessOutput output =
      TRY(CaptureProcess({.arguments = {program, std::string(verb)}, .directory = "/"},
                         {request.SerializeAsString(), timeout_seconds}));
  if (output.status == 0 && response.ParseFromString(output.out)) return {};
  if (v1::Notice failure; output.status == 1 && failure.ParseFromString(output.out)) {
    return Fail(failure.text(), failure.fix());
  }
  return Fail(Cat(program, " ended with status ", output.status, ": ", Trim(output.err)),
              "install Safehouse again");
}

}  // namespace safehouse
