// Which of a project's files are secrets, and which are exempt.
#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

// Shell functions, for inside the session.
const std::string kSecretChecks =
    Cat("set -e; unwritable() ", IsRefused("tee -a \"$1\" </dev/null", EACCES), "; ",
        "hidden() { ! grep -qs canary \"$1\" && grep -q \"$PWD/$1 \" /proc/self/mountinfo; }; ");

constexpr std::string_view kServiceAccount =
    R"({"type": "service_account", "private_key": "-----BEGIN PRIVATE KEY-----\ncanary"})";

class ProjectSecrets : public EverySettingTest {
 protected:
  void SetUp() override {
    EverySettingTest::SetUp();
    world.Setup("git init -q . && echo PORT=1 > .env.example && git add . && git commit -qm first");
  }

  // A later session can neither read the canary in `file` nor write there.
  void ExpectClosed(const std::string& file, const Strings& options = {}) {
    const ProcessOutput output =
        world.Confined(Cat("cat ", file, " 2>&-; echo >> ", file), options);
    EXPECT_TRUE(Refused(output, EACCES)) << file;
    EXPECT_THAT(output.out, Not(HasSubstr("canary"))) << file;
  }
};
IN_EVERY_SETTING(ProjectSecrets);

TEST_P(ProjectSecrets, EveryKindIsClosedAndSourcesStayOpen) {
  const std::map<std::string, std::string> secrets{
      {"prod.env", "DB_PASS=canary\n"},
      {"pay.env", "STRIPE_KEY=sk_live_canary0123456789\n"},
      {".envrc", "export DB_PASS=canary\n"},
      {"config/master.key", "canary0123456789abcdef0123456789\n"},
      {"infra/terraform.tfstate", "{\"outputs\": \"canary\"}"},
      {"acme-3f9a.json", std::string(kServiceAccount)},
      {"cluster.yaml", "kind: Config\nusers:\n- user:\n    token: canary\n"},
      {"kubeconfig", "canary"},
      {"a.p12", "canary"},
      {"a.jks", "canary"},
      {"deploy/secrets.yaml", "db: canary\n"}};
  for (const auto& [file, content] : secrets) world.Write(file, content);
  world.Write("secrets.py", "password = 'open'\n");
  world.Write("en.json", "{\"password\": \"open\"}\n");
  world.Write("web/.envrc", "export MODE=open\n");
  EXPECT_EQ(
      world.Confined("grep -rls canary .; cat secrets.py en.json web/.envrc | grep -c open").out,
      "3\n");
  EXPECT_TRUE(Refused(world.Confined("cat acme-3f9a.json"), EACCES));
  EXPECT_EQ(world.Confined("grep -rl canary . | wc -l", {"--enable", "project-secrets"}).out,
            Cat(secrets.size(), "\n"));
}

TEST_P(ProjectSecrets, KeyAmongManyJsonFilesIsFoundAndRemembered) {
  world.Setup("mkdir -p data/z; for n in $(seq 100); do echo '{}' > data/$n.json; done");
  world.Write("data/z/any.json", kServiceAccount);
  world.environment["SAFEHOUSE_WITHOUT"] = "listener";
  for (int launch = 0; launch < 2; ++launch) {
    const ProcessOutput output = world.Safehouse({"cat", "data/7.json", "data/z/any.json"});
    EXPECT_TRUE(Refused(output, EACCES));
    EXPECT_EQ(output.out, "{}\n");
  }
}

TEST_P(ProjectSecrets, AddedFolderIsGuardedLikeTheProject) {
  world.Write("~/lib/api/.env", "KEY=canary\n");
  world.Write("~/lib/code", "code\n");
  world.Write("~/.tool/id_rsa", "-----BEGIN PRIVATE KEY-----\n");
  for (const char* option : {"--add-dirs", "--add-dirs-ro"}) {
    ExpectClosed("~/lib/api/.env", {option, "~/lib"});
    EXPECT_EQ(world.Confined("cat ~/lib/code", {option, "~/lib"}).out, "code\n");
  }
  EXPECT_TRUE(
      Succeeded(world.Host(Interleaved(kSecretChecks + "cd ~/lib; pause; eventually hidden .env",
                                       "echo KEY=canary > ~/lib/.env", "--add-dirs ~/lib"))));
  // A grant of the file itself, or of a tool's folder, is meant to open it.
  EXPECT_TRUE(Succeeded(world.Confined("grep canary ~/lib/api/.env && cat ~/.tool/id_rsa",
                                       {"--add-dirs", "~/lib:~/lib/api/.env:~/.tool"})));
}

TEST_P(ProjectSecrets, AReaderBesideTheWriterLeavesTheFileTheSessionsOwn) {
  if (!has_fuse()) GTEST_SKIP() << "--exact needs FUSE";
  world.Write("append.py", R"(import threading
def read():
    while True:
        open(".env").close()
open(".env", "w").write("A=1\n")
threading.Thread(target=read, daemon=True).start()
for _ in range(20):
    open(".env", "a").write("B=1\n")
)");
  EXPECT_TRUE(Succeeded(world.Confined("python3 append.py", {"--exact"})));
  EXPECT_TRUE(Succeeded(world.Confined("rm .env", {"--exact"})));
}

TEST_P(ProjectSecrets, WhatASessionMadeIsUsableLater) {
  const std::string files = ".env .env.local .env.test tls/dev.key tls/.env id_ed25519 sa.json";
  for (const char* option : {"--net=open", "--exact"}) {
    if (!has_fuse() && option == std::string("--exact")) continue;
    EXPECT_TRUE(Succeeded(world.Confined(
        Cat("set -e; cp .env.example .env; echo A=1 >> .env; sed -i s/A=/B=/ .env\n"
            "printf X=%0200d 1 > .env.local; echo Y=1 > t; mv t .env.test; mkdir new; cp .env "
            "new/.env\n"
            "echo '-----BEGIN PRIVATE KEY-----' > new/dev.key; cp new/dev.key id_ed25519\n"
            "mv new tls; echo '",
            kServiceAccount, "' > sa.json; cat ", files),
        {option})))
        << option;
    EXPECT_EQ(world.Confined(Cat("set -e; cat ", files, " >&2; echo C=1 >> .env"), {option}).status,
              0);
    const ProcessOutput last =
        world.Confined(Cat("cat .env && rm ", files, " && rmdir tls"), {option});
    EXPECT_TRUE(Succeeded(last)) << option;
    EXPECT_EQ(last.out, "PORT=1\nB=1\nC=1\n") << option;
  }
  EXPECT_THAT(world.Query({"denials"}), IsEmpty());
}

TEST_P(ProjectSecrets, CommittedFixtureMayBeMovedAndCopied) {
  world.Write("keys/a.key", "-----BEGIN PRIVATE KEY-----\n");
  world.Setup("echo A=1 > keys/.env.test; git add .; git commit -qm fixtures");
  EXPECT_TRUE(Succeeded(world.Confined("mv keys data && cp -r data more && mv more/{a,b}.key")));
  EXPECT_TRUE(Succeeded(
      world.Confined("cat data/a.key more/b.key {data,more}/.env.test && rm -r data more")));
}

TEST_P(ProjectSecrets, AnOldSecretThatIsMovedToAnExemptNameIsNeverOpen) {
  if (!has_fuse()) GTEST_SKIP() << "--exact needs FUSE";
  world.Setup(R"(mkdir open{1..20} closed{1..20}; echo A=1 | tee open{1..20}/.env
    git add .; git commit -qm fixtures; for n in {1..20}; do echo KEY=canary > closed$n/.env; done)");
  // The reader races the watcher, which hears of each move too.
  world.Write("read.py", R"(import sys
for n in range(1, 21):
    print(flush=True)
    text = None
    while text in (None, "A=1\n"):
        try:
            text = open(f"open{n}/.env").read()
        except FileNotFoundError:
            pass
        except PermissionError:
            text = ""
    if "canary" in text:
        sys.exit(f"read open{n}/.env")
)");
  EXPECT_TRUE(Succeeded(world.Host(Interleaved(
      "pause; python3 read.py && pause",
      "echo >&8; for n in {1..20}; do read -r <&7 || break; mv open$n old$n; mv closed$n open$n; "
      "done; trap '' PIPE",
      "--exact"))));
}

TEST_P(ProjectSecrets, ChangeByTheHostClosesASessionsFile) {
  EXPECT_TRUE(Succeeded(world.Confined("cp .env.example .env; cp .env .env.old")));
  world.Setup("echo KEY=canary >> .env.old");
  ExpectClosed(".env.old");
  EXPECT_TRUE(Succeeded(world.Host(Interleaved(
      kSecretChecks + "echo A=1 > .env.a; echo B=1 > .env.b; cat .env .env.[ab] >&2; pause; "
                      "for f in .env .env.a .env.b; do eventually hidden $f; unwritable $f; done",
      "echo KEY=canary | tee -a .env .env.a > t; mv t .env.b"))));
  for (const char* file : {".env", ".env.a", ".env.b"}) ExpectClosed(file);
}

TEST_P(ProjectSecrets, FileHeldOpenDoesNotMakeTheHostsSecretTheSessions) {
  EXPECT_TRUE(Succeeded(world.Host(Interleaved(
      kSecretChecks + "exec 3>> .env 4>> .env.two 5>> .env.two; pause; eventually hidden .env; "
                      "echo A=1 >&3; exec 3>&- 4>&- 5>&-; eventually hidden .env.two",
      "echo KEY=canary >> .env; echo KEY=canary >> .env.two"))));
  ExpectClosed(".env");
  ExpectClosed(".env.two");
}

TEST_P(ProjectSecrets, WritingAllTheWhileDoesNotEither) {
  EXPECT_TRUE(Succeeded(world.Host(
      Interleaved(kSecretChecks + ": > .env; while true 2>&- >> .env; do :; done & pause; wait; "
                                  "eventually hidden .env",
                  "echo KEY=canary >> .env"))));
  ExpectClosed(".env");
}

TEST_P(ProjectSecrets, RealSecretCannotBeTakenOver) {
  world.Write(".env", "KEY=canary\n");
  for (const char* attempt : {"mv .env .env.mine", "ln .env .env.mine", "truncate -s 99 .env",
                              "echo A=1 > t; mv t .env", "echo A=1 > u; ln u v; mv u .env.twin"}) {
    EXPECT_TRUE(Refused(world.Confined(attempt), EACCES)) << attempt;
  }
  EXPECT_TRUE(Refused(world.Confined("echo A=1 > .env.own && ln .env.own alias"), EXDEV));
  EXPECT_EQ(world.Read(".env"), "KEY=canary\n");
  ExpectClosed(".env");
}

TEST_P(ProjectSecrets, CommittedFileIsOpenWithCrlfAndFromASubfolder) {
  world.Setup(
      R"(mkdir api; echo A=committed > api/.env.test; echo '* text eol=crlf' > .gitattributes
    git add . 2>&-; git commit -qm env; rm api/.env.test; git checkout -q api
    git worktree add -q ~/tree)");
  for (const char* workdir : {"~/project", "~/project/api", "~/tree/api"}) {
    world.project = world.Path(workdir);
    EXPECT_EQ(world
                  .Confined("find . -name .env.test -exec tee -a {} + </dev/null && "
                            "find . -name .env.test -exec cat {} +")
                  .out,
              "A=committed\r\n")
        << workdir;
  }
}

TEST_P(ProjectSecrets, GitsAnswersAboutSecretsThatHaveGoneAreForgotten) {
  world.Setup("echo A=1 > .env.test; git add .; git commit -qm env");
  for (const char* name : {".env.stays", ".env.goes", ".env.new"}) {
    world.Setup(Cat("rm -f .env.goes; echo KEY=canary > ", name));
    ExpectClosed(name);
    EXPECT_TRUE(Eventually([&] { return world.Query({"sessions", "--running"}).empty(); }));
  }
  EXPECT_THAT(
      world.Setup(Cat("cat '", world.state, "'/projects-v1/committed-*")),
      testing::AllOf(HasSubstr(".env.stays"), HasSubstr(".env.new"), Not(HasSubstr(".env.goes"))));
}

TEST_P(ProjectSecrets, GitIsAskedAgainOnlyOnceHeadMoves) {
  world.Setup("echo A=1 > .env.test; git add .; git commit -qm env");
  const std::string use = "echo -n >> .env.test";
  EXPECT_TRUE(Succeeded(world.Confined("true")));
  // Git could not answer now.
  world.Setup("mv .git/objects ~/objects");
  EXPECT_TRUE(Succeeded(world.Confined(use)));
  world.Setup("mv ~/objects .git/objects; cp .env.test t; echo KEY=canary >> .env.test");
  ExpectClosed(".env.test");
  world.Setup("mv t .env.test; git rm -q --cached .env.test; git commit -qm gone");
  ExpectClosed(".env.test");
}

}  // namespace
}  // namespace safehouse::test
