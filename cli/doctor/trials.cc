#include "cli/doctor/trials.h"

#include <poll.h>
#include <sys/socket.h>

#include <csignal>
#include <tuple>

#include "lib/base/loopback.h"
#include "lib/base/platform.h"
#include "lib/base/process.h"
#include "lib/base/random.h"
#include "lib/base/unix_socket.h"
#include "lib/ipc/daemon_client.h"
#include "lib/ipc/daemon_contract.h"
#include "lib/ipc/locations.h"
#include "safehouse/v1/teams.pb.h"

namespace safehouse {
namespace {

class Trials {
 public:
  explicit Trials(std::string home) : home_(std::move(home)) {}

  Result<TrialResults> Run(const Strings& expected) {
    TRY(SetUp());
    TRY(RunSession("files", {}));
    const auto try_too = [&](const char* guarantee, std::string_view trial, const Strings& options,
                             const std::function<Result<>()>& meanwhile) {
      if (!Contains(expected, guarantee)) return;
      const Result<> ran =
          Explained(RunSession(trial, options, meanwhile), guarantee, " could not be tried");
      if (!ran) results_.failed_to_run.push_back(ran.error());
    };
    try_too("network-off", "network-off", {"--net", "off"}, {});
    try_too("network-allowlist", "network-allowlist",
            {"--allow-host", Cat("localhost:", listed_.port)},
            [&] { return AwaitListedConnections(); });
    try_too("live-grants", "changes", {"--add-dirs-ro", home_ + "/granted"},
            [&] { return ChangeUnderSession(); });
    return results_;
  }

 private:
  Result<> SetUp() {
    TRY(MakeDirectories(home_ + "/project/.git/hooks"));
    for (const char* file : {"/closed", "/granted", "/project/.env", "/project/open"}) {
      TRY(WriteFileAtomically(home_ + file, "trial"));
    }
    for (const char* file : {"/.gitconfig", "/project/.git/config"}) {
      TRY(WriteFileAtomically(home_ + file, ""));
    }
    for (const char* socket : {"/socket", "/project/socket"}) {
      sockets_.push_back(TRY(ListenUnix(home_ + socket)));
    }
    if (!kIsDarwin) sockets_.push_back(TRY(ListenAbstract(home_)));
    unlisted_ = TRY(ListenOnLoopback());
    listed_ = TRY(ListenOnLoopback());
    if (!CanConnectToLoopback(unlisted_.port)) return FailWithErrno("cannot use the loopback");
    // The process to signal. Our own number may be 1, which a PID namespace has too.
    TRY(MakeDirectories(home_ + "/state"));
    TRY(WriteFileAtomically(Cat(home_, "/state/", kDoctorsMark), ""));
    TRY(RunClient({"daemon", "start"}));
    std::ignore = LendEnrolledSets();
    outsider_ = TRY(RunningDaemon(home_ + "/state"));
    return {};
  }

  // An enrolment binds the trials' state too, and its source may be out of reach just now.
  Result<> LendEnrolledSets() const {
    Locations locations = TRY(FindLocations());
    v1::ListTeamsRequest request;
    request.set_with_sets(true);
    DaemonClient own = TRY(DaemonClient::Connect(locations));
    const auto listed = TRY(own.Call<v1::ListTeamsResponse>("safehouse.v1.Teams/List", request));
    locations.state_directory = home_ + "/state";
    for (const v1::TeamStatus& team : listed.teams()) {
      if (team.enrolment().empty()) continue;
      v1::SubmitSetRequest set;
      set.set_team(team.name());
      *set.mutable_set() = team.set();
      DaemonClient theirs = TRY(DaemonClient::Connect(locations));
      TRY(theirs.Call<v1::TeamStatus>("safehouse.v1.Teams/Submit", set));
    }
    return {};
  }

  Result<ProcessSpec> Client(Strings arguments) const {
    arguments.insert(arguments.begin(), TRY(FindOwnProgram("safehouse")));
    const Environment environment{{"HOME", home_},
                                  {"PATH", "/usr/bin:/bin"},
                                  {"SAFEHOUSE_STATE_DIR", home_ + "/state"},
                                  {"SAFEHOUSE_WITHOUT", GetVariable("SAFEHOUSE_WITHOUT")}};
    return ProcessSpec{
        .arguments = arguments, .environment = environment, .directory = home_ + "/project"};
  }

  static Failure Complaint(std::string_view standard_error) {
    return Fail(Cat("a trial session failed: ", Join(SplitList(standard_error, '\n'), "; ")));
  }

  Result<> RunClient(Strings arguments) const {
    const ProcessSpec spec = TRY(Client(std::move(arguments)));
    const ProcessOutput output = TRY(CaptureProcess(spec));
    return output.status == 0 ? Result<>() : Complaint(output.err);
  }

  // One is direct, and one comes through the proxy.
  Result<> AwaitListedConnections() const {
    for (int arrived = 0; arrived < 2; ++arrived) {
      pollfd arrival{listed_.socket.get(), POLLIN, 0};
      if (poll(&arrival, 1, kPatienceSeconds * 1000 / 3) != 1) {
        return Fail("a port that the allowlist names was not reached",
                    "check that safehouse-gateway starts, or install Safehouse again");
      }
      const UniqueFd accepted(accept(arrival.fd, nullptr, nullptr));
    }
    return {};
  }

  Result<> ChangeUnderSession() const {
    TRY(WriteFileAtomically(home_ + "/granted", "saved"));
    return RunClient({"allow", "read", home_ + "/closed", "--session", "last"});
  }

  // The session waits for `meanwhile` between two frames.
  Result<> RunSession(std::string_view trial, Strings options,
                      const std::function<Result<>()>& meanwhile = {}) {
    const std::string variable =
        Cat(kTrialVariable, "=", trial, ",", outsider_, ",", unlisted_.port, ",", listed_.port);
    const std::string program = TRY(FindOwnProgram("safehouse"));
    // A team that the machine is enrolled in may have defaults.
    options.insert(options.begin(), {"run", "--no-repo", "--no-copy", "--no-secrets"});
    options.insert(options.end(), {"--", variable, program, "doctor"});
    ProcessSpec spec = TRY(Client(std::move(options)));
    auto [ours, theirs] = TRY(MakeSocketPair());
    // No file, since a session that inherits one is set up differently from one at a terminal.
    auto [errors, their_errors] = TRY(MakeSocketPair());
    spec.descriptors = {theirs.get(), theirs.get(), their_errors.get()};
    const pid_t session = TRY(StartProcess(spec));
    theirs.Reset();
    their_errors.Reset();
    SetSocketTimeout(errors.get(), kPatienceSeconds);
    SetSocketTimeout(ours.get(), kPatienceSeconds);

    const bool started = ReceiveFrame(ours.get()).has_value();
    const Result<> turn = started && meanwhile ? meanwhile() : Result<>();
    const bool resumed = started && turn && SendFrame(ours.get(), "");
    const Result<std::string> lines = resumed ? ReadAll(ours.get(), kMebibyte) : Fail("no answer");
    if (!lines) kill(session, SIGKILL);
    const int status = WaitForExit(session);
    TRY(turn);
    if (status != 0 || !lines) return Complaint(ReadAll(errors.get(), kMebibyte).value_or(""));
    for (const std::string_view line : SplitLines(*lines)) {
      results_.held[std::string(line.substr(0, line.find(' ')))] = line.ends_with('1');
    }
    return {};
  }

  const std::string home_;
  std::vector<UniqueFd> sockets_;
  LoopbackListener unlisted_;
  LoopbackListener listed_;
  pid_t outsider_ = 0;
  TrialResults results_;
};

}  // namespace

Result<TrialResults> TryGuarantees(const Strings& expected) {
  const std::string home = Cat(TRY(RealPath("/tmp")), "/safehouse-doctor-", RandomHex(6));
  if (mkdir(home.c_str(), 0700) != 0) return FailWithErrno("cannot create", home);
  auto results = Trials(home).Run(expected);
  const std::string state = home + "/state";
  if (const pid_t daemon = RunningDaemon(state).value_or(0)) (void)EndDaemon(state, daemon);
  (void)RemoveTree(home);
  return results;
}

}  // namespace safehouse
