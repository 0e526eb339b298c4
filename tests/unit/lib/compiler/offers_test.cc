#include "lib/policy/denials.h"
#include "tests/unit/lib/compiler/compiled.h"

namespace safehouse::test {
namespace {

v1::Denial Refuse(const Launch& launch, v1::Operation operation, const std::string& path) {
  const v1::Policy policy = launch.Policy();
  return ExplainFileDenial(Evaluator(policy), operation, launch.Absolute(path), "");
}

TEST(Offers, TheNamedFeatureOpensWhatWasRefused) {
  const std::tuple<v1::Operation, std::string, std::string> cases[] = {
      {v1::OPERATION_READ, "~/.kube/config", "kubectl"},
      {v1::OPERATION_READ, "~/.ssh/id_ed25519.pub", "ssh"},
      {v1::OPERATION_READ, "~/.aws/credentials", "cloud-credentials"},
      {v1::OPERATION_READ, ".env", "project-secrets"},
      {v1::OPERATION_CONNECT, "/run/docker.sock", "docker"},
      {v1::OPERATION_WRITE, "~/.cargo/bin/tool", "toolchain-writes"}};
  for (const auto& [operation, path, feature] : cases) {
    const v1::Denial denial = Refuse(Launch(), operation, path);
    EXPECT_EQ(denial.fix(), Cat("safehouse allow feature ", feature, " --save project"));
    EXPECT_NE(denial.cost(), "") << path;
    const v1::Policy enabled = Launch().Enable(feature).Policy();
    EXPECT_TRUE(Evaluator(enabled).Decide(AccessFor(operation), Launch().Absolute(path)).allowed);
  }
}

TEST(Offers, NoneIsMadeThatWouldNotWork) {
  const std::string config = "~/.kube/config";
  for (const Launch& launch : {Launch().Team("[locked]\nforbid = ['kubectl']"),
                               Launch().Team("[locked]\nfiles.deny = ['~/.kube']"),
                               Launch().User("files.deny = ['~/.kube']")}) {
    const v1::Denial denial = Refuse(launch, v1::OPERATION_READ, config);
    EXPECT_THAT(denial.fix(), testing::StartsWith("none"));
    EXPECT_EQ(denial.feature(), "");
  }
  const v1::Denial key = Refuse(Launch(), v1::OPERATION_READ, "~/.ssh/id_ed25519");
  EXPECT_THAT(key.fix(), testing::StartsWith("none"));
  EXPECT_EQ(key.feature(), "ssh");
}

TEST(Offers, AHiddenDeviceGetsItsFeatureOrAGrant) {
  const v1::Policy policy = Launch().Policy();
  const auto fix = [&](const char* device) {
    return ExplainHiddenPath(Evaluator(policy), v1::OPERATION_WRITE, device, "/dev", "").fix();
  };
  EXPECT_EQ(fix("/dev/nvidiactl"), "safehouse allow feature gpu --save project");
  EXPECT_EQ(fix("/dev/ttyUSB0"), "safehouse allow write /dev/ttyUSB0 --save project");
}

TEST(Offers, OnlyOneToolsFolderIsOfferedWhole) {
  const auto fix = [](const char* path) {
    return Refuse(Launch(), v1::OPERATION_WRITE, path).fix();
  };
  EXPECT_EQ(fix("~/.config/new/a/b"), "safehouse allow write ~/.config/new/ --save project");
  EXPECT_EQ(fix("~/.local/new/a"), "safehouse allow write ~/.local/new/a --save project");
  EXPECT_EQ(fix("~/notes/a"), "safehouse allow write ~/notes/a --save project");
  EXPECT_THAT(fix("~/.cache"), testing::StartsWith("none"));
  // Its folder holds a token too.
  EXPECT_EQ(fix("~/.fly/log"), "safehouse allow write ~/.fly/log --save project");
}

}  // namespace
}  // namespace safehouse::test
