#include <filesystem>
#include <map>

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

// What each part of the source may include, besides itself. A file belongs to the deepest part
// that holds it. "safehouse" is the generated messages.
const std::map<std::string, std::string_view> kParts{
    {"lib/base", ""},
    {"lib/policy", "safehouse lib/base"},
    {"lib/term", "lib/base lib/ipc"},
    {"lib/ipc", "safehouse lib/base lib/policy"},
    {"lib/tree", "safehouse lib/base lib/ipc"},
    {"lib/history", "safehouse lib/base lib/ipc lib/tree"},
    {"lib/audit", "safehouse lib/base lib/policy"},
    {"lib/compiler", "safehouse lib/base lib/policy lib/ipc"},
    {"sandbox", "safehouse lib/base lib/policy lib/ipc sandbox/darwin sandbox/guard"},
    {"sandbox/guard", "safehouse lib/base lib/policy"},
    {"sandbox/darwin", "safehouse lib/base lib/policy lib/ipc sandbox"},
    {"sandbox/warden",
     "safehouse lib/base lib/policy lib/ipc lib/tree lib/history sandbox sandbox/darwin "
     "sandbox/guard"},
    {"sandbox/gateway", "safehouse lib/base lib/policy lib/ipc sandbox sandbox/darwin"},
    {"sandbox/brokers", "safehouse lib/base lib/policy sandbox/guard sandbox/gateway"},
    {"daemon",
     "safehouse lib/base lib/policy lib/ipc lib/audit lib/history lib/compiler sandbox/darwin"},
    {"client", "safehouse lib/base lib/policy lib/ipc lib/term sandbox"},
    {"cli",
     "safehouse lib/base lib/policy lib/ipc lib/term lib/compiler sandbox sandbox/darwin "
     "sandbox/guard lib/tree lib/history lib/audit"},
};

// A top folder that is no part stands for itself.
std::string PartOf(std::string_view path) {
  for (std::string_view folder = path;; folder = ParentOf(folder)) {
    if (kParts.contains(std::string(folder)) || folder.find('/') == std::string_view::npos) {
      return std::string(folder);
    }
  }
}

Strings HeadersIncludedBy(const std::string& file) {
  const std::string text = Must(ReadFile(file));
  Strings headers;
  for (const std::string_view line : SplitLines(text)) {
    if (line.starts_with("#include \"")) headers.emplace_back(Split(line, '"')[1]);
  }
  return headers;
}

TEST(Folders, IncludeOnlyWhatIsListedForThem) {
  for (const char* top : {"lib", "sandbox", "daemon", "client", "cli"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(SourcePath(top))) {
      const std::string file = entry.path().lexically_relative(SourcePath(".")).string();
      if (!file.ends_with(".h") && !file.ends_with(".cc")) continue;
      const std::string part = PartOf(file);
      ASSERT_TRUE(kParts.contains(part)) << file;
      for (const std::string& header : HeadersIncludedBy(entry.path())) {
        const std::string used = header.ends_with(".pb.h") ? "safehouse" : PartOf(header);
        EXPECT_TRUE(used == part || Contains(Split(kParts.at(part), ' '), used))
            << file << " includes " << header;
      }
    }
  }
}

}  // namespace
}  // namespace safehouse::test
