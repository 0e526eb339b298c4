#include "cli/inside/warden_socket.h"
#include "lib/base/paths.h"
#include "lib/base/process.h"
#include "lib/base/quoting.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

Result<v1::InsideRequest> ReadAsk(const Arguments& arguments) {
  const std::string verb = ToLower(arguments.operands[0]);
  if (verb != "read" && verb != "write" && verb != "connect") {
    return Fail(Cat("cannot ask to `", verb, "`"), "choose read, write or connect");
  }
  if (!arguments.Has("reason")) return Fail("the person needs a reason", "add --reason TEXT");
  std::string target = ExpandHome(arguments.operands[1], GetVariable("HOME"));
  if (target.empty()) return Fail("the target is empty", "name a path, or a host to connect to");
  if (verb == "connect" && target.find("://") != std::string::npos) {
    return Fail(Cat("`", target, "` is a URL"), "name its HOST or HOST:PORT alone");
  }
  if (!target.starts_with('/') && (verb != "connect" || Contains(target, '/'))) {
    target = JoinPath(TRY(RealPath(".")), target);
  }
  v1::InsideRequest request;
  v1::InsideRequest::Ask& ask = *request.mutable_ask();
  ask.set_operation(verb == "read"    ? v1::OPERATION_READ
                    : verb == "write" ? v1::OPERATION_WRITE
                                      : v1::OPERATION_CONNECT);
  ask.set_target(target);
  ask.set_reason(*arguments.Last("reason"));
  return request;
}

Result<int> RunAsk(const Arguments& arguments) {
  const v1::InsideRequest request = TRY(ReadAsk(arguments));
  const Result<v1::InsideResponse> answer = CallOwnWarden(request);
  if (!answer && answer.error().system_code != EACCES) return Failure(answer.error());
  const std::string& detail = answer ? answer->data() : answer.error().cause;
  const std::string fix = answer ? "" : answer.error().fix;
  const std::string what = Cat(ToLower(arguments.operands[0]), " ", arguments.operands[1]);
  JsonObject json;
  json.Bool("granted", answer.has_value()).Text("operation", ToLower(arguments.operands[0]));
  json.Text("target", request.ask().target()).Text("detail", detail).Text("fix", fix);
  Report(arguments, json,
         answer ? Printable(Cat(detail, ": ", what))
                : Cat(Printable(Cat("not granted: ", what, ": ", detail)),
                      "\n  fix: ", Printable(fix)));
  return answer ? 0 : 1;
}

const CommandHandler kAskCommand("ask", RunAsk);

}  // namespace
}  // namespace safehouse
