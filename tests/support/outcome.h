#pragma once

#include <gtest/gtest.h>

#include <cerrno>
#include <initializer_list>
#include <ostream>
#include <string>
#include <string_view>

#include "lib/base/platform.h"
#include "lib/base/process.h"

namespace safehouse {
std::ostream& operator<<(std::ostream& out, const ProcessOutput& output);
}

// Assertions on how a command ended. Each prints the whole output when it fails.
namespace safehouse::test {

// What a session is told of a closed file. On macOS the profile chooses it.
inline constexpr int kDeniedErrno = EACCES;

[[nodiscard]] ::testing::AssertionResult Succeeded(const ProcessOutput& output);

// The command ended with exactly `status`, and printed `message` on either stream.
[[nodiscard]] ::testing::AssertionResult Exited(const ProcessOutput& output, int status,
                                                std::string_view message = {});

// The command started and did not succeed. Safehouse's own 125 and the shell's 127 do not count.
// This alone proves no refusal.
[[nodiscard]] bool RanAndFailed(const ProcessOutput& output);

// The command ran, failed, and printed the text of `expected_errno` in any letter case.
[[nodiscard]] ::testing::AssertionResult Refused(const ProcessOutput& output, int expected_errno);
// For a refusal whose errno depends on the kernel's version.
[[nodiscard]] ::testing::AssertionResult Refused(const ProcessOutput& output,
                                                 std::initializer_list<int> expected_errnos);

// Refused, for use inside a bash script: a command that succeeds only if `command` is so refused.
std::string IsRefused(std::string_view command, int expected_errno);

}  // namespace safehouse::test
