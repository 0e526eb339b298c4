#include "sandbox/darwin/seatbelt/compiler.h"

#include "lib/compiler/appended/appended.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "tests/support/expect.h"
#include "tests/unit/sandbox/seatbelt/oracle/oracle.h"

namespace safehouse::test {
namespace {

class SeatbeltTest : public ::testing::Test {
 protected:
  SeatbeltTest() {
    policy.set_home("/Users/u");
    policy.set_workdir("/Users/u/p");
    Grant("/Users/u/p");
  }

  v1::FileRule& Grant(std::string_view path, uint32_t access = kGrantWrite) {
    return *policy.add_files() = MakeRule(v1::FileRule::ALLOW, access, path, layer::kWorkdir,
                                          MakeOrigin("builtin:test"));
  }
  v1::FileRule& Deny(std::string_view path, uint32_t access = kDenyAll) {
    return *policy.add_files() =
               MakeRule(v1::FileRule::DENY, access, path, layer::kUser, MakeOrigin("--deny"));
  }
  void Service(bool deny, const std::string& operation, const std::string& filter = {},
               const Strings& values = {}) {
    v1::DarwinRule& rule = *policy.add_darwin();
    rule.set_deny(deny);
    rule.set_operation(operation);
    rule.set_filter(filter);
    for (const std::string& value : values) rule.add_values(value);
    *rule.mutable_origin() = MakeOrigin("/p.toml", "", 7);
  }
  void Append(const std::string& text) {
    v1::CompileRequest request;
    request.set_platform(v1::PLATFORM_DARWIN);
    request.set_home(policy.home());
    request.set_workdir(policy.workdir());
    request.add_appended_profiles()->set_content(text);
    const AppendedProfiles read = Must(ReadAppendedProfiles(request));
    for (const v1::FileRule& rule : read.files) *policy.add_files() = rule;
    for (const std::string& rule : read.passthrough) policy.add_seatbelt_passthrough(rule);
  }
  std::string Text() const { return Must(CompileSeatbelt(policy, options)); }
  std::string Refusal() const { return ErrorOf(CompileSeatbelt(policy, options)); }
  bool Allows(const SeatbeltQuery& query) const { return SeatbeltOracle(Text()).Allows(query); }
  bool Reaches(const std::string& address) const {
    return Allows({.operation = "network-outbound", .remote = address});
  }
  bool LooksUp(const std::string& name) const {
    return Allows({.operation = "mach-lookup", .facts = {{"global-name", name}}});
  }

  v1::Policy policy;
  SeatbeltOptions options;
};

TEST(SeatbeltOracleTest, RanksRulesAsSeatbeltIsReportedTo) {
  const SeatbeltOracle oracle(R"((deny default)
    (allow file-read-metadata (subpath "/a")) (deny file-read* (subpath "/a"))
    (allow file-write* (subpath "/b/c")) (deny file-write* (subpath "/b"))
    (deny mach-lookup (global-name "x")) (allow mach-lookup))");
  EXPECT_TRUE(oracle.AllowsPath("file-read-metadata", "/a"));
  EXPECT_FALSE(oracle.AllowsPath("file-read-data", "/a"));
  EXPECT_FALSE(oracle.AllowsPath("file-write-data", "/b/c"));
  EXPECT_FALSE(oracle.AllowsName("mach-lookup", "global-name", "x"));
  EXPECT_TRUE(oracle.AllowsName("mach-lookup", "global-name", "y"));
  EXPECT_TRUE(oracle.Allows({"nvram-set"}));
  EXPECT_FALSE(oracle.Allows({"lsopen"}));
}

TEST_F(SeatbeltTest, OddNamesStayText) {
  const std::string odd = "/Users/u/a b\"c\\d[1]*é\")(allow default)(\"";
  Grant(odd);
  Deny(odd).set_pattern("**/.env*");
  EXPECT_TRUE(Allows({"file-write-data", odd + "/x"}));
  EXPECT_FALSE(Allows({"file-read-data", odd + "/d/.env"}));
  EXPECT_FALSE(Allows({"file-read-data", "/Users/u/other"}));
}

TEST_F(SeatbeltTest, RefusesNamesThatItCannotWrite) {
  for (const std::string& path :
       Strings{"/a\nb", "/a\xff", "/a/../b", "/" + std::string(1100, 'x')}) {
    Deny(path);
    EXPECT_THAT(Refusal(), HasSubstr("--deny: /"));
    policy.mutable_files()->RemoveLast();
  }
}

TEST_F(SeatbeltTest, LongPathsAndLongListsAreCutUp) {
  std::string deep = "/Users/u/p";
  while (deep.size() < 1000) deep += "/é\"\\";
  Deny(deep);
  for (int i = 0; i < 2000; ++i) Deny(Cat("/Users/u/p/secret-", i));
  const SeatbeltOracle oracle(Text());
  EXPECT_FALSE(oracle.AllowsPath("file-read-data", deep));
  EXPECT_FALSE(oracle.AllowsPath("file-read-data", "/Users/u/p/secret-1999"));
  EXPECT_TRUE(oracle.AllowsPath("file-read-data", "/Users/u/p/secret-2000"));
  for (const seatbelt::Statement& statement : oracle.statements()) {
    EXPECT_LT(Must(PrintForm(ToForm(statement))).size(), 10000U);
  }
}

TEST_F(SeatbeltTest, RefusesAProfileThatWouldMultiplyOut) {
  for (int i = 0; i < 150; ++i) {
    Deny("/Users/u").add_except(Cat("open-", i));
    Grant(Cat("/Users/u/", i));
  }
  EXPECT_THAT(Refusal(), HasSubstr("too many grants and denies overlap"));
}

TEST_F(SeatbeltTest, TruncatedProfileDoesNotLoad) {
  const std::string text = Text();
  EXPECT_ANY_THROW(SeatbeltOracle(text.substr(0, text.rfind("\n;; "))));
}

TEST_F(SeatbeltTest, PatternsCloseEitherCaseAndOpenOnlyTheirOwn) {
  v1::FileRule& deny = Deny("/Users/u/p");
  deny.set_pattern("**/.env*");
  deny.add_except("**/.env.example");
  Grant("/Users/u").set_pattern(".tool*");
  EXPECT_FALSE(Allows({"file-read-data", "/Users/u/p/.ENV"}));
  EXPECT_TRUE(Allows({"file-read-data", "/Users/u/p/.env.example"}));
  EXPECT_TRUE(Allows({"file-read-data", "/Users/u/.tool.json"}));
  EXPECT_FALSE(Allows({"file-read-data", "/Users/u/.TOOL.json"}));
}

TEST_F(SeatbeltTest, MetadataIsOpenOnTheWayToGrantsAndOnLinks) {
  policy.add_links()->set_path("/opt/link");
  Grant("/Users/u/.vm", kGrantConnect).set_pattern("*/sock");
  options.inherited_files = {"/Users/u/out.log"};
  for (const char* path : {"/Users", "/Users/u", "/opt/link", "/opt", "/tmp", "/Users/u/.vm/one",
                           "/Users/u/out.log"}) {
    EXPECT_TRUE(Allows({"file-read-metadata", path})) << path;
    EXPECT_FALSE(Allows({"file-read-data", path})) << path;
  }
  EXPECT_FALSE(Allows({"file-read-metadata", "/Users/u/.ssh"}));
  EXPECT_TRUE(Allows({"file-read-data", "/"}));
}

TEST_F(SeatbeltTest, NothingIsRenamedOutOfADeny) {
  Deny("/Users/u/p/a/b/key");
  Deny("/Users/u/p").set_pattern("**/.aws/credentials");
  Deny("/Users/u/p/run/d.sock", v1::ACCESS_CONNECT);
  Deny("/Users/u/p/conf/ours").set_locked(true);
  Append(R"((allow file-write-unlink (subpath "/")) (allow file-write-create))");
  for (const char* path : {"/Users/u/p/a/b/key", "/Users/u/p/a/b", "/Users/u/p/a", "/Users/u/p",
                           "/Users/u", "/Users/u/p/x/.aws"}) {
    EXPECT_FALSE(Allows({"file-write-unlink", path, "DIRECTORY"})) << path;
  }
  EXPECT_FALSE(Allows({"file-write-unlink", "/Users/u/p/run/d.sock", "SOCKET"}));
  EXPECT_FALSE(Allows({"file-write-create", "/Users/u/p/conf", "DIRECTORY"}));
  EXPECT_FALSE(Allows({"file-write-create", "/Users/u/p/a", "SYMLINK"}));
  EXPECT_TRUE(Allows({"file-write-create", "/Users/u/p/a", "DIRECTORY"}));
  EXPECT_TRUE(Allows({"file-write-unlink", "/Users/u/p/a/other", "DIRECTORY"}));
}

TEST_F(SeatbeltTest, NorOutOfAReadOnlyPattern) {
  Deny("/Users/u/p/pkgs", kDenyWrite).set_pattern("*/build.sh");
  EXPECT_FALSE(Allows({"file-write-unlink", "/Users/u/p/pkgs/a", "DIRECTORY"}));
  EXPECT_TRUE(Allows({"file-write-unlink", "/Users/u/p/pkgs/a/out", "DIRECTORY"}));
}

TEST_F(SeatbeltTest, GrantedRootCannotBecomeALinkYetAFileCanBeSavedOver) {
  Grant("/Users/u/.cache/tool").set_is_directory(true);
  Grant("/Users/u/.tool.json");
  EXPECT_FALSE(Allows({"file-write-unlink", "/Users/u/.cache/tool", "DIRECTORY"}));
  EXPECT_FALSE(Allows({"file-write-create", "/Users/u/.cache/tool", "SYMLINK"}));
  EXPECT_FALSE(Allows({"file-write-create", "/Users/u/.tool.json", "SYMLINK"}));
  EXPECT_TRUE(Allows({"file-write-create", "/Users/u/.cache/tool/link", "SYMLINK"}));
  EXPECT_TRUE(Allows({"file-write-unlink", "/Users/u/.tool.json"}));
  EXPECT_TRUE(Allows({"file-write-create", "/Users/u/.tool.json"}));
}

TEST_F(SeatbeltTest, SocketsWorkInTheProjectAndTemporaryDirectoryButNotAllOverHome) {
  options.temporary_directory = "/private/tmp/s";
  EXPECT_TRUE(Allows({"network-bind", "/Users/u/p/dev.sock"}));
  EXPECT_TRUE(Allows({"network-outbound", "/private/tmp/s/x"}));
  EXPECT_FALSE(Allows({"network-outbound", "/private/tmp/other"}));
  policy.set_workdir("/Users/u");
  EXPECT_FALSE(Allows({"network-outbound", "/Users/u/agent.sock"}));
}

TEST_F(SeatbeltTest, NetworkModesHoldAgainstAppendedAllows) {
  const SeatbeltQuery resolver{"network-outbound", "/private/var/run/mDNSResponder"};
  options.loopback_ports = {4000};
  EXPECT_TRUE(Reaches("example.test:443"));
  EXPECT_TRUE(Allows(resolver));
  EXPECT_TRUE(LooksUp("com.apple.dnssd.service"));

  Append(R"((allow network* mach-lookup) (allow network-outbound (local ip "localhost:*")))");
  Grant(resolver.path, kGrantConnect);
  policy.mutable_network()->set_mode(v1::NETWORK_MODE_ALLOWLIST);
  EXPECT_TRUE(Reaches("localhost:4000"));
  EXPECT_FALSE(Reaches("localhost:4001"));
  EXPECT_FALSE(Allows(
      {.operation = "network-outbound", .remote = "example.test:4000", .local = "localhost:9"}));
  EXPECT_FALSE(Allows(resolver));
  EXPECT_FALSE(LooksUp("com.apple.dnssd.service"));
  EXPECT_TRUE(Allows({.operation = "network-inbound", .local = "localhost:3000"}));

  policy.mutable_network()->set_mode(v1::NETWORK_MODE_OFF);
  EXPECT_FALSE(Reaches("localhost:4000"));
}

TEST_F(SeatbeltTest, ProcessesAndTerminalsOutsideAreClosed) {
  const auto on = [&](const std::string& operation, const std::string& filter,
                      const std::string& value) {
    return Allows({.operation = operation, .path = "/dev/ttys001", .facts = {{filter, value}}});
  };
  for (const char* operation : {"signal", "process-info-pidinfo", "mach-priv-task-port"}) {
    EXPECT_TRUE(on(operation, "target", "same-sandbox"));
    EXPECT_FALSE(on(operation, "target", "others"));
  }
  EXPECT_TRUE(on("sysctl-read", "sysctl-name", "hw.ncpu"));
  EXPECT_FALSE(on("sysctl-read", "sysctl-name", "kern.procargs2"));
  EXPECT_FALSE(Allows({"nvram-set"}));
  EXPECT_FALSE(Allows({"file-read-data", "/dev/ttys001"}));
  EXPECT_TRUE(on("file-read-data", "extension", "com.apple.sandbox.pty"));
  options.terminal = "/dev/ttys001";
  EXPECT_TRUE(Allows({"file-write-data", "/dev/ttys001"}));

  Append("(allow file-ioctl system-fcntl)");
  EXPECT_TRUE(on("file-ioctl", "ioctl-command", "1"));
  EXPECT_FALSE(on("file-ioctl", "ioctl-command", Cat(0x80017472U)));
  EXPECT_FALSE(on("system-fcntl", "fcntl-command", "110"));

  policy.add_modules()->set_name("process-control");
  Service(false, "process-info-pidinfo");
  EXPECT_TRUE(on("process-info-pidinfo", "target", "others"));
  EXPECT_TRUE(on("sysctl-read", "sysctl-name", "kern.procargs2"));
}

TEST_F(SeatbeltTest, ServiceDeniesBeatAllowsOfAnyShape) {
  Service(true, "mach-lookup", "global-name", {"com.a.secret"});
  Service(false, "mach-lookup", "global-name", {"com.a.*", "org.*.b", "q\")"});
  Service(false, "ipc-posix-shm-read-data", "ipc-posix-name", {"n"});
  Service(true, "ipc-posix-shm*");
  Service(false, "system-fsctl", "fsctl-command", {"_IO h 47"});
  EXPECT_TRUE(LooksUp("com.a.x"));
  EXPECT_TRUE(LooksUp("org.x.b"));
  EXPECT_TRUE(LooksUp("q\")"));
  EXPECT_FALSE(LooksUp("orgax.b"));
  EXPECT_FALSE(LooksUp("com.a.secret"));
  EXPECT_FALSE(
      Allows({.operation = "ipc-posix-shm-read-data", .facts = {{"ipc-posix-name", "n"}}}));
  EXPECT_THAT(Text(), HasSubstr("(fsctl-command (_IO \"h\" 47))"));
}

TEST_F(SeatbeltTest, ServiceRulesCannotCarryCodeOrFileGrants) {
  for (const Strings& rule : std::vector<Strings>{{"lsopen) (allow default", "", ""},
                                                  {"default", "", ""},
                                                  {"file-read-data", "subpath", "/"},
                                                  {"network*", "", ""},
                                                  {"signal", "target", "self)) (allow default"},
                                                  {"signal", "load", "x"},
                                                  {"mach-lookup", "global-name", ""}}) {
    policy.clear_darwin();
    Service(false, rule[0], rule[1], SplitList(rule[2], ','));
    EXPECT_THAT(Refusal(), HasSubstr("/p.toml:7: ")) << rule[0];
  }
}

TEST_F(SeatbeltTest, AppendedDeniesTakeEffectAndLaterAllowsNarrowThem) {
  Service(false, "mach-lookup", "global-name", {"one"});
  Append(R"((deny network*) (allow network-outbound (remote ip "localhost:5432"))
            (deny mach*) (allow mach-lookup (global-name "two"))
            (deny file-read* (regex #"/p/[0-9]+$"))
            (deny file-write-unlink (workdir-subpath "/keep")))");
  EXPECT_FALSE(Reaches("example.test:443"));
  EXPECT_TRUE(Reaches("localhost:5432"));
  EXPECT_FALSE(LooksUp("one"));
  EXPECT_TRUE(LooksUp("two"));
  EXPECT_FALSE(Allows({"file-read-data", "/Users/u/p/12"}));
  EXPECT_FALSE(Allows({"file-read-metadata", "/Users/u/p/12"}));
  EXPECT_FALSE(Allows({"file-write-unlink", "/Users/u/p/keep/x"}));
  EXPECT_TRUE(Allows({"file-write-data", "/Users/u/p/keep/x"}));
}

TEST_F(SeatbeltTest, CommandListHoldsAgainstEveryAllow) {
  Grant("/bin", kGrantRead);
  policy.mutable_commands()->add_programs("/bin/ls");
  Service(false, "process-exec");
  Append("(allow process*)");
  EXPECT_TRUE(Allows({"process-exec", "/bin/ls"}));
  EXPECT_FALSE(Allows({"process-exec", "/bin/sh"}));
}

TEST_F(SeatbeltTest, FilesAreRefusedWithEaccesAndTheRestWithEperm) {
  Deny("/Users/u/p/key");
  Deny("/Users/u/p/ours").set_locked(true);
  Deny("/Users/u/p").set_pattern("**/.env.*");
  policy.mutable_files()->rbegin()->add_except("**/node_modules");
  Deny("/Users/u/p/.env").set_view(v1::FORMAT_DOTENV);
  const SeatbeltOracle oracle(Text());
  for (const char* path :
       {"/Users/u/p/key", "/Users/u/p/ours", "/Users/u/p/.env.test", "/closed"}) {
    for (const char* operation : {"file-read-data", "file-write-data", "file-write-create",
                                  "file-link", "file-clone", "process-exec"}) {
      EXPECT_EQ(oracle.ErrnoOf({operation, path}), EACCES) << operation << " " << path;
    }
  }
  EXPECT_EQ(oracle.ErrnoOf({"file-read-metadata", "/closed"}), EACCES);
  EXPECT_EQ(oracle.ErrnoOf({"file-write-unlink", "/Users/u/p", "DIRECTORY"}), EACCES);
  EXPECT_EQ(oracle.ErrnoOf({"file-read-data", "/Users/u/p/.env"}), ENOENT);
  EXPECT_EQ(oracle.ErrnoOf({.operation = "signal", .facts = {{"target", "others"}}}), EPERM);
}

TEST_F(SeatbeltTest, ASystemThatRefusesChosenErrnosGetsTheSameRulesWithout) {
  Deny("/Users/u/p/.env").set_view(v1::FORMAT_DOTENV);
  Strings applied;
  Must(CompileAndApplySeatbelt(policy, options, [&](const std::string& profile) -> Result<> {
    if (profile.find("errno") != std::string::npos) return Fail("unknown modifier");
    applied.push_back(profile);
    return {};
  }));
  ASSERT_EQ(applied.size(), 1U);
  const SeatbeltOracle oracle(applied[0]);
  EXPECT_EQ(oracle.ErrnoOf({"file-read-data", "/Users/u/p/.env"}), EPERM);
  EXPECT_EQ(oracle.ErrnoOf({"file-read-data", "/Users/u/p/main.c"}), 0);
  const auto refuse = [](const std::string&) -> Result<> { return Fail("no nesting"); };
  EXPECT_THAT(ErrorOf(CompileAndApplySeatbelt(policy, options, refuse)), HasSubstr("no nesting"));
}

TEST_F(SeatbeltTest, ADenyIsLeftOutOnlyWhereNothingIsGranted) {
  Deny("/Users/u/apart");
  Deny("/Users/u/P/other-case");
  Deny("/dev/ttys001");
  EXPECT_THAT(Text(), Not(HasSubstr("apart")));
  EXPECT_THAT(Text(), HasSubstr("other-case"));
  EXPECT_FALSE(Allows({.operation = "file-read-data",
                       .path = "/dev/ttys001",
                       .facts = {{"extension", "com.apple.sandbox.pty"}}}));
}

TEST_F(SeatbeltTest, OnlyOrdinaryBuiltInNamesShareARegex) {
  for (const char* name : {"a.b", "c", "d", "e|.*"}) Grant(Cat("/Users/u/.cache/", name));
  *Grant("/Users/u/.cache/mine").mutable_origin() = MakeOrigin("--add-dirs");
  EXPECT_THAT(Text(), Not(HasSubstr(R"((subpath "/Users/u/.cache/c"))")));
  EXPECT_THAT(Text(), HasSubstr(R"((subpath "/Users/u/.cache/mine"))"));
  EXPECT_THAT(Text(), HasSubstr(R"((subpath "/Users/u/.cache/e|.*"))"));
  EXPECT_TRUE(Allows({"file-write-data", "/Users/u/.cache/a.b/x"}));
  for (const char* other : {"axb", "cc", "e", "x/c"}) {
    EXPECT_FALSE(Allows({"file-write-data", Cat("/Users/u/.cache/", other)})) << other;
  }
  EXPECT_FALSE(Allows({"file-write-create", "/Users/u/.cache/c", "SYMLINK"}));
  EXPECT_TRUE(Allows({"file-write-create", "/Users/u/.cache/c/link", "SYMLINK"}));
}

TEST_F(SeatbeltTest, EveryDenyCarriesTheTagAndTheMarksHold) {
  options.session = "0123456789ab";
  Deny("/Users/u/p/x");
  Append(R"((deny lsopen (with message "mine")) (deny mach-lookup))");
  const SeatbeltOracle oracle(Text());
  for (const seatbelt::Statement& statement : oracle.statements()) {
    if (statement.allow) continue;
    Strings messages;
    for (const seatbelt::Form& modifier : statement.modifiers) {
      if (modifier.items.at(1).text == "message") messages.push_back(modifier.items.at(2).text);
    }
    EXPECT_THAT(messages, ElementsAre("safehouse:0123456789ab"));
  }
  EXPECT_TRUE(LooksUp(MarksOfSession(options.session).allowed));
  EXPECT_FALSE(LooksUp(MarksOfSession(options.session).denied));
}

}  // namespace
}  // namespace safehouse::test
