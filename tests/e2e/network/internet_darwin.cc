#include "tests/e2e/network/internet.h"
#include "tests/support/expect.h"

namespace safehouse::test {

void BecomeTheInternet() { FAIL() << "macOS cannot give a test a network of its own"; }

}  // namespace safehouse::test
