#include "lib/base/paths.h"
#include "lib/base/quantities.h"
#include "lib/history/effects.h"
#include "sandbox/warden/history/command_lines.h"
#include "sandbox/warden/recorder/repository.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

FUZZ_CHECK(HistoryLog) {
  const Result<HistoryFolder> folder =
      OpenHistory(std::string(ParentOf(fuzz::WriteScratch("session/log", bytes))));
  const Result<History> history = folder ? ReadHistory(*folder, {*folder}) : Fail("");
  if (!history) return;
  const auto changes =
      Mapped(history->changes, [](const RecordedChange& change) { return &change; });
  for (const NetChange& net : SumUp(*history, changes).files)
    REQUIRE(net.path == NormalizePath(net.path));
}

FUZZ_CHECK(RecordedCommand) {
  const std::vector<std::string_view> words = Split(bytes, '\0');
  const Strings arguments(words.begin(), words.end());
  (void)AgentRunBy(arguments);
  for (const std::string& argument : ArgumentsForRecord(arguments, SecretValuesIn(bytes)))
    REQUIRE(!Contains(argument, '\n'));
  REQUIRE(!Contains(CommandForRecord(arguments, {}), '\n'));
}

FUZZ_CHECK(Checkout) {
  fuzz::WriteScratch(".git/HEAD", bytes.substr(0, bytes.find('\0')));
  fuzz::WriteScratch(".git/packed-refs", bytes);
  v1::SessionStarted::Repository repository;
  DescribeCheckout(fuzz::ScratchFolder(), fuzz::ScratchFolder() + "/.git", repository);
  REQUIRE(repository.commit().empty() || IsAsciiWord(repository.commit(), ""));
}

FUZZ_CHECK(Quantities) {
  if (const auto seconds = ParseDuration(bytes))
    REQUIRE(ParseDuration(FormatDuration(*seconds)).value_or(*seconds) == *seconds);
  if (const auto size = ParseSize(bytes)) REQUIRE(*size >= 1 << 20);
}

}  // namespace
}  // namespace safehouse
