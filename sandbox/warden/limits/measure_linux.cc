#include <linux/magic.h>
#include <sys/statfs.h>

#include "lib/base/files.h"
#include "lib/base/proc_text.h"
#include "sandbox/linux/processes.h"
#include "sandbox/warden/limits/limits.h"

namespace safehouse {
namespace {

uint64_t SumOfFields(std::string_view text, std::string_view fields) {
  uint64_t sum = 0;
  for (const std::string_view field : Split(fields, ' ')) {
    const std::string_view value = ProcField(text, field);
    sum += static_cast<uint64_t>(ParseInteger(value.substr(0, value.find(' '))).value_or(0));
  }
  return sum;
}

}  // namespace

// Pages of files are not counted, since the kernel can drop them.
std::optional<ProcessUse> MeasureProcess(pid_t pid, Measure measure) {
  const std::string status = ReadProcFile(pid, "status");
  if (status.empty()) return std::nullopt;
  ProcessUse use{.pid = pid, .name = std::string(ProcField(status, "Name"))};
  use.threads = SumOfFields(status, "Threads");
  use.memory_bytes = 1024 * SumOfFields(status, "RssAnon RssShmem VmSwap");
  use.started =
      static_cast<uint64_t>(ParseInteger(StatField(ReadProcFile(pid, "stat"), 22)).value_or(0));
  if (const std::string shares = measure == Measure::kFair ? ReadProcFile(pid, "smaps_rollup") : "";
      !ProcField(shares, "Pss_Anon").empty()) {
    use.memory_bytes = 1024 * SumOfFields(shares, "Pss_Anon Pss_Shmem SwapPss");
  }
  return use;
}

Strings ArgumentsOfProcess(pid_t pid) { return SplitList(ReadProcFile(pid, "cmdline"), '\0'); }

// Only an unnamed pipe: the session could put a file there that it may read and not write.
void TellProcess(pid_t pid, std::string_view text) {
  const UniqueFd errors(open(Cat("/proc/", pid, "/fd/2").c_str(), O_PATH | O_CLOEXEC));
  struct statfs system {};
  if (fstatfs(errors.get(), &system) != 0 || system.f_type != PIPEFS_MAGIC) return;
  const auto pipe = OpenFile(Cat("/proc/self/fd/", errors.get()), O_WRONLY | O_NONBLOCK);
  if (pipe) (void)WriteAll(pipe->get(), text);
}

}  // namespace safehouse
