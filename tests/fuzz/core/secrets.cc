#include "lib/policy/secret_content.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

FUZZ_CHECK(SecretContent) {
  // No text before a secret hides it.
  REQUIRE(HoldsSecret(Cat(bytes, "\n_authToken=abc\n")));
}

FUZZ_CHECK(Redaction) {
  // Nor does any argument before it. The value is too long for the fuzzer to repeat.
  const std::string value(8192, 'q');
  Strings arguments = SplitList(bytes, '\n');
  arguments.insert(arguments.end(), {"--token", value});
  const Strings redacted = RedactArguments(arguments);
  REQUIRE(redacted.size() == arguments.size() && redacted.back().size() < value.size());
}

}  // namespace
}  // namespace safehouse
