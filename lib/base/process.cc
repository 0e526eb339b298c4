#include "lib/base/process.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>

#include "lib/base/paths.h"
#include "lib/base/pipe.h"
#include "lib/base/platform.h"

namespace safehouse {
namespace {

// Moves each of `sources` to its index, and closes the rest.
bool ArrangeDescriptors(std::vector<int>& sources) {
  const auto count = static_cast<int>(sources.size());
  for (int& source : sources) {
    if (source < 0) source = open("/dev/null", O_RDWR);
    source = fcntl(source, F_DUPFD, count);
    if (source < 0) return false;
  }
  for (int target = 0; target < count; ++target) {
    if (dup2(sources[static_cast<size_t>(target)], target) < 0) return false;
  }
  CloseDescriptorsFrom(count);
  return true;
}

void ResetSignals() {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  signal(SIGPIPE, SIG_DFL);
}

Result<std::string> LocateProgram(const std::string& name, const Environment& environment) {
  if (name.find('/') != std::string::npos) return name;
  const auto path = environment.find("PATH");
  auto found = FindProgram(name, path == environment.end() ? "/usr/bin:/bin" : path->second);
  if (!found) return FailWithCode(ENOENT, Cat("cannot run ", name), Cat("install ", name));
  return *found;
}

void DrainInto(UniqueFd& source, std::string& text) {
  std::array<char, 16384> buffer;
  const ssize_t count = read(source.get(), buffer.data(), buffer.size());
  if (count > 0) text.append(buffer.data(), static_cast<size_t>(count));
  if (count == 0 || (count < 0 && errno != EINTR)) source.Reset();
}

bool HasExited(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

// Ends with the process, even if that closed its pipes long before or left them to a background
// job. Our own copy of the input's read end stays open, so that writing never raises SIGPIPE.
Result<> Exchange(pid_t pid, Pipe& in, Pipe& out, Pipe& err, const CaptureOptions& options,
                  ProcessOutput& output) {
  using Clock = std::chrono::steady_clock;
  constexpr int kQuietMillis = 250;
  const auto deadline = Clock::now() + std::chrono::seconds(options.timeout_seconds);
  std::string_view input = options.input;
  fcntl(in.write_end.get(), F_SETFL, O_NONBLOCK);
  for (useconds_t pause = 20;;) {
    const bool exited = HasExited(pid);
    const bool is_open = out.read_end || err.read_end;
    if (exited && !is_open) return {};
    if (input.empty()) in.write_end.Reset();
    std::array<pollfd, 3> waits{{{in.write_end.get(), POLLOUT, 0},
                                 {out.read_end.get(), POLLIN, 0},
                                 {err.read_end.get(), POLLIN, 0}}};
    if (Clock::now() >= deadline)
      return Fail(Cat("did not finish within ", options.timeout_seconds, " s"));
    if (!is_open) usleep(pause = std::min<useconds_t>(2 * pause, 10'000));
    if (poll(waits.data(), waits.size(), is_open ? kQuietMillis : 0) == 0 && exited) return {};
    if (waits[0].revents != 0) {
      const ssize_t count = write(in.write_end.get(), input.data(), input.size());
      if (count > 0) input.remove_prefix(static_cast<size_t>(count));
    }
    if (waits[1].revents != 0) DrainInto(out.read_end, output.out);
    if (waits[2].revents != 0) DrainInto(err.read_end, output.err);
    if (output.out.size() + output.err.size() > options.output_limit) {
      return Fail(Cat("printed more than ", options.output_limit, " bytes"));
    }
  }
}

}  // namespace

Environment CurrentEnvironment() {
  Environment environment;
  for (char** entry = ProcessEnvironment(); *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

Strings EnvironmentEntries(const Environment& environment) {
  Strings entries;
  for (const auto& [name, value] : environment) entries.push_back(Cat(name, "=", value));
  return entries;
}

std::string GetVariable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void RaiseDescriptorLimit(size_t wanted) {
  // macOS starts programs with room for 256, and may refuse more than this whatever its hard limit.
  constexpr size_t kAlwaysGranted = 10240;
  for (const size_t step : {std::min(wanted, kAlwaysGranted), wanted}) {
    rlimit files{};
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= step) continue;
    files.rlim_cur = std::min<rlim_t>(files.rlim_max, step);
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

std::vector<char*> PointerArray(const Strings& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::optional<std::string> FindProgram(std::string_view name, std::string_view search_path) {
  for (const std::string_view directory : Split(search_path, ':')) {
    if (!directory.starts_with('/')) continue;
    std::string candidate = JoinPath(directory, name);
    struct stat status {};
    if (stat(candidate.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        access(candidate.c_str(), X_OK) == 0) {
      return candidate;
    }
  }
  return std::nullopt;
}

Result<pid_t> StartProcess(const ProcessSpec& spec) {
  const Environment environment = spec.environment ? *spec.environment : CurrentEnvironment();
  const std::string program = TRY(LocateProgram(spec.arguments.at(0), environment));
  const Strings entries = EnvironmentEntries(environment);
  const std::vector<char*> argv = PointerArray(spec.arguments);
  const std::vector<char*> envp = PointerArray(entries);
  Pipe report = TRY(MakePipe());
  std::vector<int> sources = spec.descriptors;
  sources.resize(std::max<size_t>(sources.size(), 3), -1);
  const auto report_fd = static_cast<int>(sources.size());
  sources.push_back(report.write_end.get());

  const pid_t pid = fork();
  if (pid < 0) return FailWithErrno("cannot start", program);
  if (pid == 0) {
    ResetSignals();
    if (spec.new_session) setsid();
    const bool arranged = ArrangeDescriptors(sources);
    if (arranged && fcntl(report_fd, F_SETFD, FD_CLOEXEC) == 0 &&
        (spec.directory.empty() || chdir(spec.directory.c_str()) == 0) &&
        (!spec.before_exec || spec.before_exec())) {
      execve(program.c_str(), argv.data(), envp.data());
    }
    const int code = errno;
    _exit(write(arranged ? report_fd : report.write_end.get(), &code, sizeof code) < 0 ? 126 : 127);
  }
  report.write_end.Reset();
  int code = 0;
  if (RetryOnInterrupt([&] { return read(report.read_end.get(), &code, sizeof code); }) <= 0) {
    return pid;
  }
  WaitForExit(pid);
  return FailWithCode(code, Cat("cannot run ", program));
}

Result<> StartDetached(ProcessSpec spec) {
  spec.new_session = true;
  spec.before_exec = [] {
    const pid_t child = fork();
    if (child > 0) _exit(0);
    return child == 0;
  };
  WaitForExit(TRY(StartProcess(spec)));
  return {};
}

int WaitForExit(pid_t pid) {
  int status = 0;
  if (RetryOnInterrupt([&] { return waitpid(pid, &status, 0); }) < 0) return 127;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Result<ProcessOutput> CaptureProcess(ProcessSpec spec, const CaptureOptions& options) {
  Pipe in = TRY(MakePipe());
  Pipe out = TRY(MakePipe());
  Pipe err = TRY(MakePipe());
  spec.descriptors.resize(std::max<size_t>(spec.descriptors.size(), 3));
  spec.descriptors[0] = in.read_end.get();
  spec.descriptors[1] = out.write_end.get();
  spec.descriptors[2] = err.write_end.get();
  const pid_t pid = TRY(StartProcess(spec));
  out.write_end.Reset();
  err.write_end.Reset();

  ProcessOutput output;
  const Result<> exchanged = Exchange(pid, in, out, err, options, output);
  if (!exchanged) kill(spec.new_session ? -pid : pid, SIGKILL);
  in.write_end.Reset();
  output.status = WaitForExit(pid);
  if (!exchanged) return Fail(Cat(spec.arguments[0], " ", exchanged.error().cause));
  return output;
}

}  // namespace safehouse
