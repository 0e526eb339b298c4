#include "sandbox/read_only_helper.h"

#include <sys/prctl.h>

#include "sandbox/linux/capabilities.h"
#include "sandbox/linux/landlock.h"
#include "sandbox/linux/seccomp_filter.h"

namespace safehouse {

Result<ProcessOutput> RunReadOnly(ProcessSpec spec, const Strings& readable,
                                  const CaptureOptions& options) {
  const LandlockRuleset ruleset =
      TRY(LandlockRuleset::Create(landlock::FileRights(LandlockAbi()), /*scopes=*/0));
  for (const char* system : {"/usr", "/bin", "/lib", "/lib64", "/nix/store", "/etc/ld.so.cache"}) {
    TRY(ruleset.AllowIfPresent(system, landlock::kRead | landlock::kExecute));
  }
  TRY(ruleset.AllowIfPresent("/dev/null", landlock::kRead | landlock::kWriteFile));
  for (const std::string& path : readable) TRY(ruleset.AllowIfPresent(path, landlock::kRead));
  const SeccompProgram filter = TRY(BuildHelperFilter());

  // The child keeps only the descriptors that it is given.
  constexpr int kRulesetFd = 3;
  spec.descriptors = {-1, -1, -1, ruleset.fd()};
  spec.new_session = true;
  spec.before_exec = [&] {
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && DropCapabilities() &&
           EnforceLandlock(kRulesetFd) && close(kRulesetFd) == 0 && LoadFilter(filter, 0) >= 0;
  };
  return CaptureProcess(std::move(spec), options);
}

}  // namespace safehouse
