#include "sandbox/linux/landlock.h"

#include <linux/landlock.h>
#include <sys/syscall.h>

#include "lib/base/files.h"

namespace safehouse {

int LandlockAbi() {
  const long abi =
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  return abi < 0 ? 0 : static_cast<int>(abi);
}

Result<LandlockRuleset> LandlockRuleset::Create(uint64_t handled, uint64_t scopes) {
  // An older kernel accepts the longer structure as long as the fields it lacks are zero.
  const struct {
    uint64_t files;
    uint64_t network;
    uint64_t scopes;
  } attributes{handled, 0, scopes};
  LandlockRuleset ruleset;
  ruleset.handled_ = handled;
  ruleset.fd_.Reset(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0)));
  if (!ruleset.fd_) return FailWithErrno("cannot create a Landlock ruleset");
  return ruleset;
}

Result<> LandlockRuleset::Allow(int fd, uint64_t rights) const {
  constexpr uint64_t kForFiles = landlock::kExecute | landlock::kWriteFile | landlock::kReadFile |
                                 landlock::kTruncate | landlock::kResolveUnix;
  struct stat status {};
  if (fstat(fd, &status) != 0) return FailWithErrno("cannot add a Landlock rule");
  rights &= S_ISDIR(status.st_mode) ? handled_ : handled_ & kForFiles;
  const landlock_path_beneath_attr rule{rights, fd};
  // EBADFD: a pipe or the like, which Landlock never restricts.
  if (rights != 0 &&
      syscall(SYS_landlock_add_rule, fd_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0 &&
      errno != EBADFD) {
    return FailWithErrno("cannot add a Landlock rule");
  }
  return {};
}

Result<> LandlockRuleset::AllowIfPresent(const std::string& path, uint64_t rights) const {
  const Result<UniqueFd> file = OpenFile(path, O_PATH);
  return file ? Allow(file->get(), rights) : Result<>();
}

bool EnforceLandlock(int ruleset) { return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0; }

}  // namespace safehouse
