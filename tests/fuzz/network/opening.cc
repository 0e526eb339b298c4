#include "sandbox/gateway/wire/opening.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse::gateway {
namespace {

FUZZ_CHECK(Opening) {
  // Later bytes never change a decision that was made without them.
  const Opening whole = ClassifyOpening(bytes);
  const Opening early = ClassifyOpening(bytes.substr(0, bytes.size() * 3 / 4));
  REQUIRE(early.kind == Opening::Kind::kIncomplete ||
          (early.kind == whole.kind && early.server_name == whole.server_name));
}

}  // namespace
}  // namespace safehouse::gateway
