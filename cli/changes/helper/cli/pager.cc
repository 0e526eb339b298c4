#include "cli/changes/helper/cli/pager.h"

#include <array>
#include <csignal>

#include "lib/base/process.h"
#include "lib/term/output.h"

namespace safehouse::copy {

Pager::Pager(bool wanted) {
  if (!wanted || isatty(STDOUT_FILENO) == 0) return;
  Environment environment = CurrentEnvironment();
  environment.try_emplace("LESS", "FRX");
  const std::string fallback = FindProgram("less", GetVariable("PATH")) ? "less" : "";
  const std::string command = environment.contains("PAGER") ? environment["PAGER"] : fallback;
  std::array<int, 2> ends{};
  if (command.empty() || pipe(ends.data()) != 0) return;
  const UniqueFd read_end(ends[0]);
  UniqueFd write_end(ends[1]);
  // From the root, so that it picks up no file of the project's.
  const Result<pid_t> pid =
      StartProcess({.arguments = {"/bin/sh", "-c", command},
                    .environment = environment,
                    .directory = "/",
                    .descriptors = {read_end.get(), STDOUT_FILENO, STDERR_FILENO}});
  if (!pid) return;
  pid_ = *pid;
  pipe_ = std::move(write_end);
  signal(SIGPIPE, SIG_IGN);
  // Ctrl-C is the pager's, and the terminal would be left to both if we went first.
  signal(SIGINT, SIG_IGN);
}

Pager::~Pager() {
  pipe_.Reset();
  if (pid_ > 0) WaitForExit(pid_);
}

bool Pager::Write(std::string_view text) {
  if (pipe_) return WriteAll(pipe_.get(), text).has_value();
  Print(text);
  return true;
}

}  // namespace safehouse::copy
