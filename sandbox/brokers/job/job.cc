#include "sandbox/brokers/job/job.h"

#include <sys/resource.h>

#include <csignal>

#include "lib/base/open_descriptors.h"
#include "lib/base/unix_socket.h"
#include "sandbox/gateway/confinement.h"

namespace safehouse::broker {
namespace {

constexpr int kToolSeconds = 300;
constexpr rlim_t kParserSeconds = 10;

Result<> Report(const v1::BrokerReport& report) {
  TRY(SendFrame(kWardenSocket, report.SerializeAsString()));
  const std::string why_not = TRY(ReceiveFrame(kWardenSocket)).bytes;
  return why_not.empty() ? Result<>() : Fail(why_not);
}

}  // namespace

int ServeJob(const std::function<Result<>(const v1::BrokerJob&)>& serve) {
  gateway::RefuseDebuggers();
  signal(SIGPIPE, SIG_IGN);
  umask(077);
  v1::BrokerJob job;
  if (!job.ParseFromString(ReceiveFrame(kWardenSocket).value_or(Frame()).bytes) ||
      !job.has_request())
    return 1;
  const Result<> served = serve(job);
  (void)RemoveTree(job.scratch_directory());
  v1::BrokerReport report;
  report.mutable_finished()->set_error(served ? "" : served.error().cause);
  report.mutable_finished()->set_fix(served ? "" : served.error().fix);
  return SendFrame(kWardenSocket, report.SerializeAsString()) ? 0 : 1;
}

Result<> Overrule(const v1::BrokerReport::Refusal& refusal) {
  v1::BrokerReport report;
  *report.mutable_refusal() = refusal;
  return Report(report);
}

Result<> PutOnRecord(const v1::Event& event) {
  v1::BrokerReport report;
  *report.mutable_event() = event;
  return Report(report);
}

Result<std::string> RunConfined(const std::function<Result<std::string>()>& parse) {
  auto [ours, theirs] = TRY(MakeSocketPair());
  const pid_t child = fork();
  if (child < 0) return FailWithErrno("cannot start the parser");
  if (child == 0) {
    dup2(theirs.get(), STDOUT_FILENO);
    CloseListedDescriptorsFrom(STDERR_FILENO + 1);
    const rlimit seconds{kParserSeconds, kParserSeconds};
    setrlimit(RLIMIT_CPU, &seconds);
    const Result<std::string> parsed = gateway::ConfineGateway().and_then(parse);
    (void)SendFrame(STDOUT_FILENO,
                    parsed ? *parsed : Cat(parsed.error().cause, '\0', parsed.error().fix));
    _exit(parsed ? 0 : 1);
  }
  theirs.Reset();
  Result<std::string> answer = ReceiveBytes(ours.get(), 32 * kMebibyte);
  ours.Reset();
  const int status = WaitForExit(child);
  if (!answer) return Fail("the request could not be read");
  if (status == 0) return answer;
  const std::vector<std::string_view> parts = Split(*answer, '\0');
  return Fail(std::string(parts.front()), std::string(parts.back()));
}

Result<std::string> RunUsersTool(Strings arguments, const std::string& input,
                                 const std::string& directory) {
  const std::string name = arguments.at(0);
  ProcessOutput output =
      TRY(CaptureProcess({.arguments = std::move(arguments), .directory = directory},
                         {.input = input, .timeout_seconds = kToolSeconds}));
  (void)WriteAll(STDERR_FILENO, output.err);
  if (output.status == 0) return std::move(output.out);
  return Fail(Cat(name, " failed outside the sandbox, where it has no terminal to prompt on"),
              "make it work without one: load the key into an agent, or use a graphical prompt");
}

}  // namespace safehouse::broker
