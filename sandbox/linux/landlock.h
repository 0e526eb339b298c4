#pragma once

#include <cstdint>
#include <string>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

namespace safehouse {

// The kernel's values, spelled out because distributions' headers trail their kernels.
namespace landlock {

inline constexpr uint64_t kExecute = 1U << 0;
inline constexpr uint64_t kWriteFile = 1U << 1;
inline constexpr uint64_t kReadFile = 1U << 2;
inline constexpr uint64_t kReadDirectory = 1U << 3;
inline constexpr uint64_t kMakeBlockDevice = 1U << 11;
inline constexpr uint64_t kRefer = 1U << 13;        // ABI 2
inline constexpr uint64_t kTruncate = 1U << 14;     // ABI 3
inline constexpr uint64_t kResolveUnix = 1U << 16;  // ABI 9
inline constexpr uint64_t kRead = kReadFile | kReadDirectory;

inline constexpr uint64_t kScopeAbstractSockets = 1U << 0;  // ABI 6
inline constexpr uint64_t kScopeSignals = 1U << 1;          // ABI 6

inline constexpr int kAbiWithRefer = 2;
inline constexpr int kAbiWithTruncate = 3;
inline constexpr int kAbiWithScopes = 6;
inline constexpr int kAbiWithSockets = 9;

// Every right to read, execute or change files that `abi` knows.
constexpr uint64_t FileRights(int abi) {
  return (kRefer - 1) | (abi >= kAbiWithRefer ? kRefer : 0) |
         (abi >= kAbiWithTruncate ? kTruncate : 0);
}

}  // namespace landlock

// 0 without Landlock.
int LandlockAbi();

class LandlockRuleset {
 public:
  // Whatever is in `handled` is refused unless a rule allows it.
  static Result<LandlockRuleset> Create(uint64_t handled, uint64_t scopes);

  // Rights that are not handled, or that mean nothing for a file, are left out.
  Result<> Allow(int fd, uint64_t rights) const;
  Result<> AllowIfPresent(const std::string& path, uint64_t rights) const;

  int fd() const { return fd_.get(); }

 private:
  UniqueFd fd_;
  uint64_t handled_ = 0;
};

bool EnforceLandlock(int ruleset);

}  // namespace safehouse
