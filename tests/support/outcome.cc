#include "tests/support/outcome.h"

#include <cstring>

#include "lib/base/quoting.h"
#include "lib/base/strings.h"

namespace safehouse {

std::ostream& operator<<(std::ostream& out, const ProcessOutput& output) {
  return out << "status " << output.status << "\nstdout: " << output.out
             << "\nstderr: " << output.err;
}

namespace test {
namespace {

std::string BothStreams(const ProcessOutput& output) { return Cat(output.out, "\n", output.err); }

}  // namespace

::testing::AssertionResult Succeeded(const ProcessOutput& output) { return Exited(output, 0); }

::testing::AssertionResult Exited(const ProcessOutput& output, int status,
                                  std::string_view message) {
  const bool said = BothStreams(output).find(message) != std::string::npos;
  return ::testing::AssertionResult(output.status == status && said)
         << "wanted status " << status << (message.empty() ? "" : " and ") << message << ", got "
         << output;
}

bool RanAndFailed(const ProcessOutput& output) {
  return output.status != 0 && output.status != 125 && output.status != 127;
}

::testing::AssertionResult Refused(const ProcessOutput& output, int expected_errno) {
  return Refused(output, std::initializer_list<int>{expected_errno});
}

::testing::AssertionResult Refused(const ProcessOutput& output,
                                   std::initializer_list<int> expected_errnos) {
  const std::string printed = ToLower(BothStreams(output));
  Strings wanted;
  bool said = false;
  for (const int code : expected_errnos) {
    wanted.emplace_back(std::strerror(code));
    said = said || printed.find(ToLower(wanted.back())) != std::string::npos;
  }
  return ::testing::AssertionResult(RanAndFailed(output) && said)
         << "wanted " << Join(wanted, " or ") << ", got " << output;
}

std::string IsRefused(std::string_view command, int expected_errno) {
  return Cat("{ said=$({ ", command, "; } 2>&1) && ended=0 || ended=$?; echo \"$said\" >&2; ",
             "case $ended in 0|125|127) false;; *) echo \"$said\" | grep -qiF ",
             ShellQuote(std::strerror(expected_errno)), ";; esac; }");
}

}  // namespace test
}  // namespace safehouse
