// The built-in modules' macOS profiles share filters, and still give the evaluator's verdicts.
#include <rapidcheck.h>

#include "lib/policy/fixes.h"
#include "sandbox/darwin/seatbelt/compiler.h"
#include "tests/unit/lib/compiler/compiled.h"
#include "tests/unit/sandbox/seatbelt/oracle/oracle.h"

namespace safehouse::test {
namespace {

v1::Policy DarwinPolicy(const Strings& modules) {
  Launch launch;
  launch.request.set_platform(v1::PLATFORM_DARWIN);
  launch.request.set_home("/Users/ann");
  launch.request.set_workdir("/Users/ann/app");
  for (const std::string& name : modules) launch.Enable(name);
  return launch.Policy();
}

// A path that the rule names, or one just beside it, above it or under it.
std::string PathNear(const v1::FileRule& rule) {
  const auto any = [](const Strings& choices) { return *rc::gen::elementOf(choices); };
  std::string pattern = rule.pattern();
  if (!rule.except().empty() && *rc::gen::arbitrary<bool>()) {
    pattern = any({rule.except().begin(), rule.except().end()});
  }
  std::string path = rule.path();
  for (const std::string_view name : PathComponents(pattern)) {
    path = JoinPath(path, name == "**" ? any({".", "a", "a/b", "node_modules"})
                                       : Join(Split(name, '*'), any({"", "x", ".1"})));
  }
  return NormalizePath(path + any({"", "", "/a", "/a/b", "x", "/..", "/../x", "/../..", "/.env"}));
}

TEST(DarwinProfiles, GiveTheEvaluatorsVerdictsAroundEveryRule) {
  for (const Strings& modules : std::vector<Strings>{
           {}, {"claude-code"}, {"all-agents", "ssh"}, {"wide-read", "host-tmp"}}) {
    const v1::Policy policy = DarwinPolicy(modules);
    const SeatbeltOracle oracle(Must(CompileSeatbelt(policy, {})));
    Evaluator evaluator(policy);
    for (const v1::FileRule& rule : ImpliedSeatbeltRules(policy, {})) evaluator.Add(rule);
    // Each of the hundred runs takes its share of the rules.
    size_t next = 0;
    EXPECT_TRUE(rc::check([&] {
      for (size_t left = evaluator.rules().size() / 50; left > 0; --left) {
        const std::string path = PathNear(*evaluator.rules()[next++ % evaluator.rules().size()]);
        const auto expect = [&](const std::string& operation, v1::Access access) {
          if (oracle.AllowsPath(operation, path) == evaluator.Decide(access, path).allowed) return;
          RC_FAIL(Cat(operation, " ", path, " with ", Join(modules, ",")));
        };
        expect("file-read-data", v1::ACCESS_READ);
        expect("file-read-metadata", v1::ACCESS_STAT);
        expect("file-write-data", v1::ACCESS_WRITE);
        expect("network-outbound", v1::ACCESS_CONNECT);
      }
    }));
  }
}

TEST(DarwinProfiles, NoWritableRootCanBecomeALinkOrBeMovedAsAFolder) {
  const v1::Policy policy = DarwinPolicy({"all-agents"});
  const SeatbeltOracle oracle(Must(CompileSeatbelt(policy, {})));
  for (const v1::FileRule& rule : policy.files()) {
    if (!Allows(rule, v1::ACCESS_WRITE) || !rule.pattern().empty()) continue;
    EXPECT_FALSE(oracle.Allows({"file-write-create", rule.path(), "SYMLINK"})) << rule.path();
    if (!rule.is_directory()) continue;
    EXPECT_FALSE(oracle.Allows({"file-write-unlink", rule.path(), "DIRECTORY"})) << rule.path();
  }
}

TEST(DarwinProfiles, AWriteToASharedTemporaryFolderIsOfferedHostTmp) {
  const v1::Policy policy = DarwinPolicy({});
  const SeatbeltOracle opened(Must(CompileSeatbelt(DarwinPolicy({"host-tmp"}), {})));
  for (const char* path : {"/private/tmp/out", "/private/var/tmp/out",
                           "/private/var/folders/ab/cd/T/name.AbCdEf1234"}) {
    v1::Denial denial;
    denial.set_operation(v1::OPERATION_WRITE);
    denial.set_target(path);
    SuggestFileFix(Evaluator(policy), {}, denial);
    EXPECT_EQ(denial.fix(), "safehouse allow feature host-tmp --save project") << path;
    EXPECT_THAT(denial.cost(), HasSubstr("temporary files"));
    EXPECT_TRUE(opened.AllowsPath("file-write-create", path));
  }
}

}  // namespace
}  // namespace safehouse::test
