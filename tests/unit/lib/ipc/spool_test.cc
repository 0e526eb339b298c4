#include "lib/ipc/spool.h"

#include "lib/base/files.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

TEST(Spool, EveryPrefixReadsAsWholeRecordsAndTheRestFollows) {
  const ScratchDirectory state;
  v1::Event event;
  event.mutable_started()->set_id("one");
  const std::string path = SpoolPath(state.path(), "one");
  {
    SpoolWriter writer = Must(SpoolWriter::Create(state.path(), event));
    event.mutable_denial()->set_target("/a");
    Must(writer.Append({event, event}));
    EXPECT_TRUE(SpoolHasWriter(Must(OpenFile(path, O_RDONLY)).get()));
  }
  const UniqueFd whole = Must(OpenFile(path, O_RDONLY));
  EXPECT_FALSE(SpoolHasWriter(whole.get()));
  const std::string bytes = Must(ReadFile(path));
  for (size_t size = bytes.find('\n') + 1; size <= bytes.size(); ++size) {
    PutFile(state / "cut", bytes.substr(0, size));
    const SpoolBatch first = Must(ReadSpool(Must(OpenFile(state / "cut", O_RDONLY)).get(), 0, 9));
    const SpoolBatch rest = Must(ReadSpool(whole.get(), first.next_offset, 9));
    EXPECT_EQ(first.events.size() + rest.events.size(), 3U) << size;
  }
  PutFile(path, "safehouse-spool 2\n");
  EXPECT_EQ(ReadSpool(whole.get(), 0, 9).error().system_code, EPROTONOSUPPORT);
}

}  // namespace
}  // namespace safehouse::test
