#include "sandbox/gateway/wire/socket_list.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse::gateway {
namespace {

FUZZ_CHECK(SocketList) {
  constexpr size_t kSmallestMessage = 88;
  std::vector<SocketEntry> entries;
  (void)ReadSocketList(bytes, entries);
  REQUIRE(entries.size() <= bytes.size() / kSmallestMessage);
}

}  // namespace
}  // namespace safehouse::gateway
