#include "tests/support/random_work.h"

#include "lib/base/quoting.h"
#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

std::string RandomPath() {
  static const Strings kNames{"a", "b", "c d", "-e", "new\nline", "q\"\\é"};
  std::string path = ".";
  for (int depth = *rc::gen::element(1, 1, 2, 2, 3); depth > 0; --depth) {
    path +=
        "/" +
        kNames[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, depth > 1 ? 2 : kNames.size()))];
  }
  return ShellQuote(path);
}

}  // namespace

std::string RandomOperations(int count, std::string_view odd_mode) {
  std::string script = "set +e; exec 2> /dev/null\n";
  while (count-- > 0) {
    const std::string path = RandomPath();
    const std::string other = RandomPath();
    const int number = *rc::gen::resize(100, rc::gen::inRange(0, 40));
    script += *rc::gen::elementOf(Strings{
        Cat("seq ", number, " > ", path), Cat("seq 30 > ", path),
        Cat("printf ", number, " >> ", path), Cat("printf '\\0\\r\\n", number, "' > ", path),
        Cat("mkdir -p ", path), Cat("mkdir -p ", other), Cat("rm -rf ", path),
        Cat("mv -f ", path, " ", other), Cat("ln -s /none/", number, " ", path),
        Cat("chmod 755 ", path), Cat("chmod ", odd_mode, " ", path),
        Cat("ln ", path, " ", path, "2; rm -f ", path)});
    script += "\n";
  }
  return script + "true";
}

void CheckCases(int count, const std::function<void()>& property) {
  rc::detail::TestParams parameters = rc::detail::configuration().testParams;
  parameters.maxSuccess = count;
  parameters.disableShrinking = true;
  const auto result =
      rc::detail::checkTestable([&] { property(); }, rc::detail::TestMetadata(), parameters);
  if (!result.is<rc::detail::SuccessResult>()) {
    rc::detail::printResultMessage(result, std::cerr);
    FAIL();
  }
}

}  // namespace safehouse::test
