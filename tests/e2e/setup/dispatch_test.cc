// Which words are a command of ours, and which a program to confine.
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

class Choosing : public WorldTest {
 protected:
  void InstallProgram(std::string_view name) const {
    world.Write(Cat("~/.local/bin/", name), "#!/bin/sh\necho \"theirs ${SAFEHOUSE_SESSION:+in}\"\n",
                0755);
  }
};

TEST_F(Choosing, ACommandMayFollowTheOptionsOfAnAlias) {
  world.Write("~/lib/file", "");
  const std::string alias = "safehouse --enable=clipboard --add-dirs-ro ~/lib ";
  EXPECT_TRUE(Succeeded(world.Host(alias + "run -- cat ~/lib/file")));
  EXPECT_TRUE(Succeeded(world.Host(alias + "denials --json")));
  EXPECT_TRUE(Exited(world.Host(alias + "sessions list"), 0, "cat"));
  EXPECT_TRUE(Succeeded(world.Host(alias + "why read ~/lib/file")));
  EXPECT_TRUE(Succeeded(world.Host(alias + "why read ~/lib/file --session last")));
  EXPECT_TRUE(Exited(world.Host("safehouse why read ~/lib/file"), 1));
  EXPECT_TRUE(Exited(world.Host(alias + "-- denials"), 127));
  EXPECT_TRUE(Exited(world.Host(alias + "--help denials"), 0, "Usage: "));
  InstallProgram("denials");
  EXPECT_EQ(world.Host(alias + "denials").out, "theirs in\n");
}

TEST_F(Choosing, AProgramKeepsTheNameOfANewCommand) {
  EXPECT_TRUE(Exited(world.Safehouse({"setup", "--help"}), 0, "Usage: safehouse setup"));
  InstallProgram("setup");
  EXPECT_EQ(world.Safehouse({"setup", "--help"}).out, "theirs in\n");
  EXPECT_TRUE(Exited(world.Safehouse({"help", "setup"}), 0, "Usage: safehouse setup"));
  EXPECT_TRUE(world.Query({"--builtin", "setup"}).at(0).contains("trials"));
  EXPECT_TRUE(Exited(world.Safehouse({"--builtin", "true"}), 125, "needs the name of a command"));
  EXPECT_TRUE(Exited(world.Safehouse({"--net=off", "--builtin", "setup", "-h"}), 0, "Usage: "));
}

TEST_F(Choosing, UnderJsonAnErrorIsJson) {
  for (const char* line : {"sessions show nothing", "denials --sinse 1h", "policy chek"}) {
    const ProcessOutput output = world.Host(Cat("safehouse ", line, " --json"));
    EXPECT_EQ(output.status, 125);
    EXPECT_EQ(output.out, "");
    EXPECT_NE(Json::parse(output.err).at("error"), "") << line;
  }
  EXPECT_TRUE(Exited(world.Safehouse({"--net=up", "cat", "--json"}), 125, "safehouse: --net"));
}

}  // namespace
}  // namespace safehouse::test
