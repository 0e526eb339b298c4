#include "lib/base/quoting.h"
#include "lib/policy/sbpl/interpreter.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse::seatbelt {
namespace {

FUZZ_CHECK(Forms) {
  for (const Form& form : ReadForms(bytes, "a.sb").value_or(Forms())) {
    const auto printed = PrintForm(form);
    // A long string is printed as a call, which may be one list too deep to read.
    if (!printed || printed->size() > 500) continue;
    const Forms again = ReadForms(*printed, "a.sb").value();
    REQUIRE(again.size() == 1 && PrintForm(again[0]).value() == *printed);
  }
}

// A path that is put in a profile is read back as that path, and as nothing more.
FUZZ_CHECK(QuotedPath) {
  const auto printed = PrintForm(ToForm(Deny({"file-read*"}, {CallWithText("literal", bytes)})));
  REQUIRE(printed.has_value() == (IsValidUtf8(bytes) && !HasControlCharacter(bytes)));
  if (!printed) return;
  const Statements read = Interpreter().Run(*printed, "a.sb").value();
  REQUIRE(read.size() == 1 && read[0].filters.size() == 1);
  REQUIRE(read[0].filters[0].items.size() == 2 && read[0].filters[0].items[1].text == bytes);
}

}  // namespace
}  // namespace safehouse::seatbelt
