#include "lib/ipc/spool.h"

#include "lib/base/files.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

// The sizes of the events that are read, `step` at a time, and then where reading stopped.
std::vector<uint64_t> ReadInSteps(int file, size_t step) {
  std::vector<uint64_t> sizes;
  uint64_t offset = 0;
  while (const auto batch = ReadSpool(file, offset, step)) {
    for (const v1::Event& event : batch->events) sizes.push_back(event.ByteSizeLong());
    REQUIRE(!batch->more || batch->next_offset > offset);
    offset = batch->next_offset;
    if (!batch->more) break;
  }
  sizes.push_back(offset);
  return sizes;
}

FUZZ_CHECK(Spool) {
  const UniqueFd file = OpenFile(fuzz::WriteScratch("spool", bytes), O_RDONLY).value();
  const std::vector<uint64_t> sizes = ReadInSteps(file.get(), 1000);
  REQUIRE(sizes.back() <= bytes.size() && sizes == ReadInSteps(file.get(), 2));
}

}  // namespace
}  // namespace safehouse
