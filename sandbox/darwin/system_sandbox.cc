#include "sandbox/darwin/system_sandbox.h"

#include <libproc.h>
#include <unistd.h>

#include <array>
#include <cstdint>

#include "sandbox/darwin/seatbelt/compiler.h"

extern "C" {
int sandbox_init_with_parameters(const char* profile, uint64_t flags, const char* const* parameters,
                                 char** error);
void sandbox_free_error(char* error);
// Variadic in the library, and on arm64 that changes where the argument is passed.
int sandbox_check(pid_t pid, const char* operation, int filter, ...);
extern const int SANDBOX_CHECK_NO_REPORT;
}

namespace safehouse {
namespace {

// 0 if allowed, and 1 if denied or if the process is gone.
int CheckMachLookup(pid_t pid, const std::string& name) {
  constexpr int kGlobalNameFilter = 2;
  return sandbox_check(pid, "mach-lookup", kGlobalNameFilter | SANDBOX_CHECK_NO_REPORT,
                       name.c_str());
}

std::vector<pid_t> AllProcesses() {
  std::vector<pid_t> pids(1024);
  for (;; pids.resize(pids.size() * 2)) {
    const int count = proc_listallpids(pids.data(), static_cast<int>(pids.size() * sizeof(pid_t)));
    if (count < 0) return {};
    if (static_cast<size_t>(count) < pids.size()) {
      pids.resize(static_cast<size_t>(count));
      return pids;
    }
  }
}

}  // namespace

Result<> ApplySeatbeltProfile(const std::string& profile) {
  const std::array<const char*, 1> no_parameters{nullptr};
  char* error = nullptr;
  if (sandbox_init_with_parameters(profile.c_str(), 0, no_parameters.data(), &error) == 0)
    return {};
  const std::string reason = error == nullptr ? "it gave no reason" : std::string(Trim(error));
  if (error != nullptr) sandbox_free_error(error);
  return Fail(Cat("macOS refused the sandbox profile: ", reason),
              "sandboxes do not nest, so run this outside any other; otherwise check the [darwin] "
              "and appended rules in `safehouse profile`");
}

bool IsUnderSeatbelt() { return sandbox_check(getpid(), nullptr, 0) == 1; }

std::vector<pid_t> ProcessesOfSession(std::string_view session) {
  const SessionMarks marks = MarksOfSession(session);
  std::vector<pid_t> pids = AllProcesses();
  // In this order, an unconfined process that ends between the two questions is not mistaken.
  std::erase_if(pids, [&](pid_t pid) {
    return pid <= 1 || CheckMachLookup(pid, marks.denied) != 1 ||
           CheckMachLookup(pid, marks.allowed) != 0;
  });
  return pids;
}

}  // namespace safehouse
