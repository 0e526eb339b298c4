// The programs in examples/, set up as docs/api.md says.
#include "lib/base/files.h"
#include "tests/e2e/agents/mock/model.h"
#include "tests/e2e/agents/workbench.h"
#include "tests/e2e/asking/person.h"

namespace safehouse::test {
namespace {

class ExampleClient : public Workbench {
 protected:
  void SetUp() override {
    Workbench::SetUp();
    if (IsSkipped()) return;
    if (world.Host("python3 -c 'import grpc, google.protobuf'").status != 0) {
      GTEST_SKIP() << "Python lacks grpcio or protobuf";
    }
    Borrow(SourcePath("examples"), "~/examples");
    Borrow(SourcePath("proto"), "~/proto");
    world.Setup(
        "mkdir ~/stubs; protoc -I ~/proto --python_out ~/stubs --grpc_python_out ~/stubs "
        "--plugin=protoc-gen-grpc_python=$(command -v grpc_python_plugin) "
        "~/proto/safehouse/v1/*.proto");
    world.environment["PYTHONPATH"] = world.Path("~/stubs");
  }
};

TEST_P(ExampleClient, ListsDenialsEscapedAndShowsTheFixOfAnError) {
  const std::string list = "python3 ~/examples/client.py denials";
  EXPECT_TRUE(Exited(world.Host(list), 1, "fix: safehouse daemon start"));

  world.Write("~/lib/a\x1b[2J", "the-api-types\n");
  const std::string read = R"(cat ../lib/a$'\e[2J')";
  ASSERT_EQ(world.Setup(read), "the-api-types\n");
  ASSERT_TRUE(RefusedOnRecord(world, world.Confined(read), "read", world.Path("~/lib/a\x1b[2J")));
  const std::string listed = world.Setup(list);
  EXPECT_THAT(listed, HasSubstr(Cat(" read ", world.home, R"(/lib/a\x1b[2J)")));
  EXPECT_THAT(listed, Not(HasSubstr("\x1b")));

  EXPECT_TRUE(Exited(world.Host(list + " 000000000000"), 1, "fix: see `safehouse sessions`"));
}

TEST_P(ExampleClient, ItsAnswerDecidesACallThatWaits) {
  if (!has_fuse() || kIsDarwin) GTEST_SKIP() << "it needs live grants";
  world.Write("~/lib/api.txt", "the-api-types\n");
  world.Setup("safehouse daemon start");
  const auto read_with_answer = [&](const std::string& word) {
    Person person(world);
    person.Start(Cat("echo ", word, " | python3 ~/examples/client.py answer >", word, " 2>&1"));
    person.AwaitPresence();
    ProcessOutput output = world.Confined("cat ../lib/api.txt");
    EXPECT_THAT(person.Await(word, "Answered"), HasSubstr("asks for: read " + world.Path("~/lib")));
    return output;
  };
  EXPECT_TRUE(Refused(read_with_answer("no"), kDeniedErrno));
  ASSERT_TRUE(Eventually([&] { return !IsPresent(world.state, Answerer::kFollower); }));
  EXPECT_TRUE(Exited(read_with_answer("session"), 0, "the-api-types"));
}

class ExampleWrapper : public Workbench {};

TEST_P(ExampleWrapper, ConfinesTheAgentOfTheSdkAndReportsItsDenials) {
  for (const char* name : {"claude", "claude-sdk"}) {
    if (FileType(BuildPath(Cat("agents/", name, "/installed"))) == 0) {
      GTEST_SKIP() << name << " is not installed: run tools/install-agents " << name;
    }
  }
  if (world.Host("command -v node").status != 0) GTEST_SKIP() << "node is not installed";
  Borrow(BuildPath("agents/claude"), "~/tools");
  AddToPath("~/tools/node_modules/.bin");
  Borrow(BuildPath("agents/claude-sdk/node_modules"), "~/app/node_modules");
  world.Write("~/app/agent_sdk.mjs", Must(ReadFile(SourcePath("examples/agent_sdk.mjs"))));
  world.Write("~/lib/api.txt", "the-api-types\n");

  const MockModel model("cat ../lib/api.txt; echo by-$CLAUDE_CODE_ENTRYPOINT-$UNRELATED-end");
  if (!IsolateMachine()) {
    world.Write("~/.config/safehouse/policy.toml",
                Cat("[network]\nmode = 'allowlist'\ndeny = ['*']\nallow = ['localhost:",
                    model.port(), "']\n"));
  }
  world.environment["ANTHROPIC_BASE_URL"] = model.url();
  world.environment["ANTHROPIC_API_KEY"] = "dummy";
  world.environment["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1";
  world.environment["UNRELATED"] = "leaked";
  const std::string run = "node ~/app/agent_sdk.mjs go --env-pass ANTHROPIC_API_KEY";
  const std::string report = "Refused: read " + world.Path("~/lib/api.txt");

  const ProcessOutput refused = world.Host(run);
  EXPECT_TRUE(Exited(refused, 0, MockModel::kFinalAnswer));
  EXPECT_TRUE(model.WasSent("by-sdk-ts--end"));
  EXPECT_FALSE(model.WasSent("the-api-types"));
  if (!kIsDarwin) {  // whose log may drop a denial
    EXPECT_THAT(refused.out, HasSubstr(report));
  }

  const ProcessOutput granted = world.Host(run + " --add-dirs-ro ~/lib");
  EXPECT_TRUE(Exited(granted, 0, MockModel::kFinalAnswer));
  EXPECT_TRUE(model.WasSent("the-api-types"));
  EXPECT_THAT(granted.out, Not(HasSubstr(report)));
}

AS_EACH_USER(ExampleClient);
AS_EACH_USER(ExampleWrapper);

}  // namespace
}  // namespace safehouse::test
