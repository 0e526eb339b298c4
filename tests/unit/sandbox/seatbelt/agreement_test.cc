#include <rapidcheck.h>

#include "lib/base/paths.h"
#include "lib/compiler/appended/appended.h"
#include "lib/policy/evaluator.h"
#include "lib/policy/rules.h"
#include "sandbox/darwin/seatbelt/compiler.h"
#include "tests/support/expect.h"
#include "tests/unit/sandbox/seatbelt/oracle/oracle.h"

// Random policies, profiles and regexes, each judged on every path of a small tree.
namespace safehouse::test {
namespace {

const Strings kTreeNames{"a", "b", "a.x", "\"[\\*"};

size_t Below(size_t limit) { return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, limit)); }
bool OneIn(size_t times) { return Below(times) == times - 1; }

template <typename T>
T Pick(const std::vector<T>& choices) {
  return choices[Below(choices.size())];
}

Strings EveryPath() {
  Strings paths{"/"};
  for (size_t i = 0; PathComponents(paths[i]).size() < 3; ++i) {
    for (const std::string& name : kTreeNames) paths.push_back(JoinPath(paths[i], name));
  }
  for (const char* deep : {"/a/a/a/a", "/a/b/a/a.x", "/a/a/b/b", "/b/a/a.x/a", "/a/a/a/b/a.x"}) {
    paths.emplace_back(deep);
  }
  return paths;
}

std::string RandomPath() {
  std::string path = "/";
  for (size_t left = Below(4); left > 0; --left)
    path = JoinPath(path, OneIn(2) ? Pick(kTreeNames) : "a");
  return path;
}

std::string RandomPattern() {
  Strings names;
  for (size_t left = 1 + Below(2); left > 0; --left) {
    names.push_back(Pick<std::string>({"*", "**", "a*", "*.x", "b", "a", "\"[*"}));
  }
  return Join(names, "/");
}

v1::Policy RandomPolicy() {
  v1::Policy policy;
  policy.set_home("/b");
  if (OneIn(2)) policy.set_workdir("/a/a");
  for (size_t left = Below(12); left > 0; --left) {
    const bool deny = OneIn(2);
    const uint32_t usual = deny ? Pick<uint32_t>({kDenyAll, kDenyWrite, v1::ACCESS_CONNECT})
                                : Pick<uint32_t>({kGrantWrite, kGrantRead, kGrantConnect});
    v1::FileRule& rule = *policy.add_files() =
        MakeRule(deny ? v1::FileRule::DENY : v1::FileRule::ALLOW,
                 OneIn(4) ? static_cast<uint32_t>(1 + Below(15)) : usual, RandomPath(),
                 static_cast<uint32_t>(1 + Below(4)), {});
    if (OneIn(3)) rule.set_pattern(RandomPattern());
    if (OneIn(5)) rule.add_except(RandomPattern());
    rule.set_only_itself(OneIn(6));
    rule.set_locked(deny && OneIn(6));
    rule.set_only_if_secret(deny && OneIn(12));
    rule.set_via_link(!deny && OneIn(8));
  }
  // Neighbours in HOME, as the modules have them, which come to share a regex.
  for (size_t left = Below(3); left > 0; --left) {
    const std::string folder = Pick<std::string>({"/b", "/b/a"});
    const auto access = Pick<uint32_t>({kGrantWrite, kGrantRead});
    const bool only_itself = OneIn(4);
    for (const std::string& name : kTreeNames) {
      if (OneIn(6)) continue;
      (*policy.add_files() = MakeRule(v1::FileRule::ALLOW, access, JoinPath(folder, name), 2,
                                      MakeOrigin("builtin:test")))
          .set_only_itself(only_itself);
    }
  }
  if (OneIn(4)) policy.mutable_commands()->add_programs(RandomPath());
  return policy;
}

std::string Describe(const v1::Policy& policy) {
  std::string text;
  for (const v1::FileRule& rule : policy.files()) {
    text += Cat(DescribeRule(rule, "/"), " access ", rule.access(), " layer ", rule.layer(), "\n");
  }
  return text;
}

std::string Quoted(std::string_view text) { return Must(PrintForm(seatbelt::Text(text))); }

std::string RandomRegex() {
  std::string regex = OneIn(3) ? "" : "^";
  for (size_t left = 1 + Below(5); left > 0; --left) {
    regex += Pick<std::string>({"/a", "/", "a", "/b", "\\.x", ".*", ".+", "[^/]*", "[^/]+", "(a|b)",
                                "(/b)?", "[ab]", "(/.*)?"});
  }
  return regex + Pick<std::string>({"", "$", "(/|$)"});
}

std::string RandomFilter(int depth = 0) {
  if (depth < 2 && OneIn(3)) {
    const std::string first = RandomFilter(depth + 1);
    const std::string second = RandomFilter(depth + 1);
    if (OneIn(3)) return Cat("(require-all ", first, " (require-not ", second, "))");
    return Cat(OneIn(3) ? "(require-any " : "(require-all ", first, " ", second, ")");
  }
  if (OneIn(4)) return Cat("(regex ", Quoted(OneIn(2) ? "\\.x$" : RandomRegex()), ")");
  return Cat("(", Pick<std::string>({"subpath", "subpath", "literal", "prefix"}), " ",
             Quoted(RandomPath()), ")");
}

bool CheckHundreds(int hundreds, const std::function<void()>& property) {
  return rc::check([&] {
    for (int i = 0; i < hundreds; ++i) property();
  });
}

TEST(SeatbeltAgreement, ProfileGivesTheEvaluatorsVerdicts) {
  const Strings paths = EveryPath();
  EXPECT_TRUE(CheckHundreds(3, [&] {
    const v1::Policy policy = RandomPolicy();
    const std::string text = Must(CompileSeatbelt(policy, {}));
    const SeatbeltOracle oracle(text);
    Evaluator evaluator(policy);
    for (const v1::FileRule& rule : ImpliedSeatbeltRules(policy, {})) evaluator.Add(rule);
    for (const std::string& path : paths) {
      const auto expect = [&](const std::string& operation, bool allowed) {
        if (oracle.AllowsPath(operation, path) == allowed) return;
        RC_FAIL(Cat(operation, " ", path, "\n", Describe(policy), text));
      };
      const bool read = evaluator.CanRead(path);
      const bool stat = evaluator.Decide(v1::ACCESS_STAT, path).allowed;
      const bool connect = evaluator.Decide(v1::ACCESS_CONNECT, path).allowed;
      expect("file-read-data", read);
      expect("file-write-data", evaluator.CanWrite(path));
      expect("process-exec", read && evaluator.IsListedCommand(path));
      expect("network-outbound", connect);
      expect("network-bind", connect);
      // A file that may be read may also be examined.
      if (stat || !read) expect("file-read-metadata", stat);
      if (!evaluator.CanWrite(path)) expect("file-link", false);
      if (!read) expect("file-clone", false);
    }
  }));
}

TEST(SeatbeltAgreement, NoPassthroughAllowReopensADeny) {
  const Strings paths = EveryPath();
  EXPECT_TRUE(CheckHundreds(2, [&] {
    v1::Policy policy = RandomPolicy();
    for (size_t left = 1 + Below(3); left > 0; --left) {
      policy.add_seatbelt_passthrough(
          Cat("(allow ",
              Pick<std::string>({"file*", "file-read-data", "file-write-data", "file-write-unlink",
                                 "file-read*", "network*", "process*"}),
              " ", OneIn(2) ? "" : RandomFilter(), ")"));
    }
    const std::string text = Must(CompileSeatbelt(policy, {}));
    const SeatbeltOracle oracle(text);
    const Evaluator evaluator(policy);
    for (const std::string& path : paths) {
      const auto expect_held = [&](const std::string& operation, v1::Access access) {
        const Verdict verdict = evaluator.Decide(access, path);
        if (verdict.allowed || verdict.rule == nullptr || !oracle.AllowsPath(operation, path))
          return;
        RC_FAIL(Cat(operation, " ", path, "\n", Describe(policy), text));
      };
      expect_held("file-read-data", v1::ACCESS_READ);
      expect_held("process-exec", v1::ACCESS_READ);
      expect_held("file-write-data", v1::ACCESS_WRITE);
      expect_held("file-write-unlink", v1::ACCESS_WRITE);
      expect_held("network-outbound", v1::ACCESS_CONNECT);
    }
  }));
}

TEST(SeatbeltAgreement, AppendedFilterCoversWhatSeatbeltWouldMatch) {
  const Strings paths = EveryPath();
  int converted = 0;
  EXPECT_TRUE(CheckHundreds(15, [&] {
    const std::string filter =
        OneIn(2) ? RandomFilter() : Cat("(regex ", Quoted(RandomRegex()), ")");
    const std::string rule = Cat("(allow file-read* ", filter, ")");
    v1::CompileRequest request;
    request.set_platform(v1::PLATFORM_DARWIN);
    request.add_appended_profiles()->set_content(rule);
    const AppendedProfiles read = Must(ReadAppendedProfiles(request));
    if (!read.passthrough.empty()) return;
    ++converted;
    const SeatbeltOracle oracle("(deny default)" + rule);
    for (size_t i = 1; i < paths.size(); ++i) {
      const bool covered = std::any_of(read.files.begin(), read.files.end(),
                                       [&](const auto& file) { return Matches(file, paths[i]); });
      if (covered != oracle.AllowsPath("file-read-data", paths[i]))
        RC_FAIL(Cat(filter, " on ", paths[i]));
    }
  }));
  EXPECT_GT(converted, 700);
}

}  // namespace
}  // namespace safehouse::test
