#include "lib/compiler/appended/appended.h"

#include "lib/base/paths.h"
#include "sandbox/darwin/seatbelt/compiler.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

FUZZ_CHECK(AppendedProfile) {
  v1::CompileRequest request;
  request.set_platform(bytes.size() % 2 == 0 ? v1::PLATFORM_DARWIN : v1::PLATFORM_LINUX);
  request.set_home("/h");
  request.set_workdir("/h/p");
  request.add_appended_profiles()->set_path("/a.sb");
  request.mutable_appended_profiles(0)->set_content(std::string(bytes));
  const auto read = ReadAppendedProfiles(request);
  if (!read) {
    REQUIRE(read.error().cause.starts_with("/a.sb:") && !read.error().fix.empty());
    return;
  }
  v1::Policy policy;
  for (const v1::FileRule& rule : read->files) {
    REQUIRE(rule.path() == NormalizePath(rule.path()));
    *policy.add_files() = rule;
  }
  for (const std::string& rule : read->passthrough) policy.add_seatbelt_passthrough(rule);
  if (request.platform() == v1::PLATFORM_LINUX) {
    REQUIRE(read->passthrough.empty());
  } else if (const size_t rules = read->files.size() + read->passthrough.size();
             rules > 0 && rules < 32) {
    const auto profile = CompileSeatbelt(policy, {});
    REQUIRE(!profile || profile->find("\n(allow default") == std::string::npos);
  }
}

}  // namespace
}  // namespace safehouse
