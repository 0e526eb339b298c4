#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/files.h"
#include "lib/base/result.h"
#include "lib/base/strings.h"

namespace safehouse {

using Environment = std::map<std::string, std::string, std::less<>>;

Environment CurrentEnvironment();
Strings EnvironmentEntries(const Environment& environment);

// Empty when unset.
std::string GetVariable(const char* name);

// Makes room for `wanted` open descriptors, as far as the system allows. Never takes room away.
void RaiseDescriptorLimit(size_t wanted);

// A null-terminated array that points into `strings`, as exec takes it.
std::vector<char*> PointerArray(const Strings& strings);

// The first executable file called `name` in the absolute directories of `search_path`.
std::optional<std::string> FindProgram(std::string_view name, std::string_view search_path);

struct ProcessSpec {
  Strings arguments{};  // the first is the program: a path, or a name on the child's PATH
  std::optional<Environment> environment{};  // default: ours
  std::string directory{};                   // default: ours
  // The child's descriptors 0, 1, 2, 3...; a -1, or a missing one of the first three, is
  // /dev/null. It gets no others.
  std::vector<int> descriptors{};
  bool new_session = false;
  std::function<bool()> before_exec{};  // runs in the child; false, with errno set, fails the start
};

// Returns once the program has been executed, or could not be.
Result<pid_t> StartProcess(const ProcessSpec& spec);

// The same for a program that is nobody's child, in a session of its own.
Result<> StartDetached(ProcessSpec spec);

// As a shell reports it: the exit code, or 128 plus the signal.
int WaitForExit(pid_t pid);

struct ProcessOutput {
  int status = 0;
  std::string out;
  std::string err;
};

struct CaptureOptions {
  std::string input{};
  int timeout_seconds = 30;
  size_t output_limit = 16 * kMebibyte;
};

// Runs to the end, with its first three descriptors replaced by pipes. Past a limit it kills the
// process (its whole group, with `new_session`) and fails.
Result<ProcessOutput> CaptureProcess(ProcessSpec spec, const CaptureOptions& options = {});

}  // namespace safehouse
