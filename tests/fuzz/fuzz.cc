#include "tests/fuzz/fuzz.h"

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "lib/base/files.h"
#include "lib/base/paths.h"

namespace safehouse::fuzz {
namespace {

std::vector<void (*)(std::string_view)>& Checks() {
  static std::vector<void (*)(std::string_view)> checks;
  return checks;
}

}  // namespace

bool Register(void (*check)(std::string_view)) {
  Checks().push_back(check);
  return true;
}

void RunChecks(std::string_view bytes) {
  for (const auto check : Checks()) check(bytes);
}

void Abort(const char* file, int line, const char* condition) {
  std::fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
  std::abort();
}

const std::string& ScratchFolder() {
  static const std::string folder = [] {
    const char* parent = std::getenv("TMPDIR");
    std::string name = JoinPath(parent != nullptr ? parent : "/tmp", "safehouse-fuzz.XXXXXX");
    REQUIRE(mkdtemp(name.data()) != nullptr);
    return RealPath(name).value();
  }();
  [[maybe_unused]] static const int removal = std::atexit([] { (void)RemoveTree(folder); });
  return folder;
}

std::string WriteScratch(std::string_view name, std::string_view bytes) {
  std::string path = JoinPath(ScratchFolder(), name);
  auto file = OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC);
  if (!file) {
    REQUIRE(MakeDirectories(std::string(ParentOf(path))));
    file = OpenFile(path, O_WRONLY | O_CREAT);
  }
  REQUIRE(file && WriteAll(file->get(), bytes));
  return path;
}

bool StaysNearby(std::string_view text) {
  int climbs = 0;
  char last = 0;
  for (const char byte : text) {
    const bool in_name = (last >= 'a' && last <= 'z') || Contains(std::string_view(".~!@"), last);
    if (byte == '/' && !in_name) return false;
    if (byte == '.' && last == '.') ++climbs;
    last = byte;
  }
  return climbs <= 2;
}

}  // namespace safehouse::fuzz
