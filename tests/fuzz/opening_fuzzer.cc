#include "gateway/wire/opening.h"
#include "tests/fuzz/fuzz.h"

using namespace safehouse::gateway;

FUZZ_TARGET(bytes) {
  // Later bytes never change a decision that was made without them.
  const Opening whole = ClassifyOpening(bytes);
  const Opening early = ClassifyOpening(bytes.substr(0, bytes.size() * 3 / 4));
  Require(early.kind == Opening::Kind::kIncomplete ||
          (early.kind == whole.kind && early.server_name == whole.server_name));
}
