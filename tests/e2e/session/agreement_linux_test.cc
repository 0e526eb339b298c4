#include <rapidcheck.h>

#include <set>

#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

constexpr int kCases = 8;
constexpr int kFilesPerCase = 7;

std::string RandomFolder() {
  std::string path = *rc::gen::element<std::string>(".", "~/lib");
  for (int depth = *rc::gen::resize(100, rc::gen::inRange(0, 3)); depth > 0; --depth) {
    path += *rc::gen::element<std::string>("/a", "/b");
  }
  return path;
}

std::string RandomPolicy(const Strings& files) {
  std::string text = "[files]\n";
  for (const char* key : {"read", "write", "readonly", "deny"}) {
    Strings entries;
    for (int count = *rc::gen::element(0, 1, 1, 2); count > 0; --count) {
      const std::string folder = RandomFolder();
      const std::string entry = *rc::gen::element(folder + "/a", folder + "/b", folder + "/*.x",
                                                  folder + "/**/*.y", *rc::gen::elementOf(files));
      entries.push_back(Cat("\"", entry, "\""));
    }
    text += Cat(key, " = [", Join(entries, ", "), "]\n");
  }
  return text;
}

class Agreement : public EverySettingTest {
 protected:
  // "read PATH" or "write PATH", for each attempt that fails.
  std::set<std::string> RefusedInside(const Strings& files, const Strings& options) {
    std::string script;
    for (const std::string& file : files) {
      const std::string path = world.Path(file);
      script += Cat("true < ", path, " || echo read ", path, "\ntrue >> ", path, " || echo write ",
                    path, "\n");
    }
    const ProcessOutput output = world.Confined(script, options);
    RC_ASSERT(output.status == 0);
    const std::vector<std::string_view> lines = SplitLines(output.out);
    // Which of these a refusal gives depends on the mount that holds the file.
    const size_t explained =
        std::ranges::count_if(SplitLines(output.err), [](std::string_view line) {
          return line.ends_with(": Permission denied") ||
                 line.ends_with(": Read-only file system") ||
                 line.ends_with(": No such file or directory");
        });
    RC_ASSERT(explained == lines.size());
    return {lines.begin(), lines.end()};
  }
};
IN_EVERY_SETTING(Agreement);

TEST_P(Agreement, WhyTheKernelAndTheLogAgree) {
  int cases = 0;
  // Each case runs real sessions, so there are few, and a failing one is reported unshrunk.
  EXPECT_TRUE(rc::check([&] {
    if (++cases > kCases) return;
    world.Setup("rm -rf ~/lib ./*");
    Strings files;
    for (int i = 0; i < kFilesPerCase; ++i) {
      files.push_back(Cat(RandomFolder(), "/f", i, *rc::gen::element<std::string>(".x", ".y")));
      world.Write(files.back(), "x");
    }
    world.Write("~/one.toml", RandomPolicy(files));
    world.Write("~/two.toml", RandomPolicy(files));
    RC_LOG() << world.Read("~/one.toml") << world.Read("~/two.toml");
    const Strings options{"--policy", "~/one.toml", "--policy", "~/two.toml"};

    std::set<std::string> by_why;
    for (const std::string& file : files) {
      for (const char* operation : {"read", "write"}) {
        Strings question{"why", operation, file};
        question.insert(question.end(), options.begin(), options.end());
        const int verdict = world.Safehouse(question).status;
        RC_ASSERT(verdict == 0 || verdict == 1);
        if (verdict == 1) by_why.insert(Cat(operation, " ", world.Path(file)));
      }
    }
    world.environment["SAFEHOUSE_WITHOUT"] = "listener";
    RC_ASSERT(RefusedInside(files, options) == by_why);
    world.environment.erase("SAFEHOUSE_WITHOUT");
    RC_ASSERT(RefusedInside(files, options) == by_why);
    std::set<std::string> by_log;
    for (const Json& denial : LastDenials(world)) {
      if (denial["quiet"] == true) continue;
      by_log.insert(
          Cat(denial["operation"].get<std::string>(), " ", denial["target"].get<std::string>()));
    }
    RC_ASSERT(by_log == by_why);
  }));
}

}  // namespace
}  // namespace safehouse::test
