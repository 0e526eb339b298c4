#include "tests/e2e/team/team_fixture.h"

namespace safehouse::test {
namespace {

TEST(Enrolment, BindsEveryDaemonOfTheMachineAndCannotBeLeft) {
  if (!IsolateMachine()) GTEST_SKIP() << "needs root on Linux, for an /etc of its own";
  const auto as_root = [](const std::string& script) {
    return Must(CaptureProcess({{"bash", "-ec", script}}));
  };
  const ScratchDirectory layers;
  const ProcessOutput mounted = as_root(Cat(
      "cd ", layers.path(),
      "; mount -t tmpfs tmpfs $PWD; cd $PWD; mkdir up work\n"
      "mount -t overlay overlay -o lowerdir=/etc,upperdir=up,workdir=work /etc; cd /; umount -l ",
      layers.path()));
  if (mounted.status != 0) GTEST_SKIP() << "cannot lay an overlay on /etc: " << mounted.err;
  const std::shared_ptr<void> unmount(
      nullptr, [&](void*) { EXPECT_TRUE(Succeeded(as_root("umount -l /etc"))); });

  const World world;
  world.Write("~/.aws/credentials", "secret");
  world.Setup(
      "safehouse team init ~/acme && safehouse team keygen ~/key && safehouse team sign ~/acme "
      "--key ~/key");
  const std::string read = "safehouse run --add-dirs-ro ~/.aws -- cat ~/.aws/credentials";
  EXPECT_EQ(world.Setup(read), "secret");
  const std::string file = "/etc/safehouse/teams/acme.toml";
  const std::string enrolment = Cat("source = '", world.home, "/acme'\nkey = '",
                                    Trim(world.Setup("tail -1 ~/key.pub")), "'\n");
  ASSERT_EQ(as_root("mkdir -m 755 /etc/safehouse /etc/safehouse/teams").status, 0);
  PutFile(file, enrolment);

  EXPECT_THAT(world.Host(read).err, HasSubstr("forbidden by team acme v1"));
  EXPECT_THAT(
      world.Host(Cat("export SAFEHOUSE_STATE_DIR=~/fresh; ", read, "; safehouse daemon stop")).err,
      HasSubstr("forbidden by team acme v1"));
  EXPECT_THAT(world.Safehouse({"team", "leave", "acme"}).err, HasSubstr("enrolled in team acme"));
  EXPECT_THAT(world
                  .Host("safehouse team keygen ~/mine && safehouse team init --name acme ~/fake && "
                        "safehouse team sign ~/fake --key ~/mine && safehouse team join ~/fake "
                        "--key ~/mine.pub")
                  .err,
              HasSubstr("with another key"));
  world.Setup("mv ~/acme ~/away");
  EXPECT_TRUE(Succeeded(world.Safehouse({"doctor"}))) << "sessions run while the source is away";
  world.Setup("mv ~/away ~/acme");
  PutFile(file, enrolment + "ca_file = 'ca.pem'\n");
  EXPECT_THAT(world.Confined("true").err, HasSubstr("`ca_file` is no absolute path"));
  PutFile(file, enrolment + "format = 2\n");
  EXPECT_THAT(world.Confined("true").err, HasSubstr("upgrade Safehouse"));
  PutFile(file, enrolment + "format = '1'\n");
  EXPECT_THAT(world.Confined("true").err, HasSubstr("`format` takes an integer"));
  PutFile(file, enrolment + "min_version = 2\n");
  EXPECT_THAT(world.Confined("true").err, HasSubstr("older than the min_version 2"));
  chmod(file.c_str(), 0666);
  EXPECT_THAT(world.Confined("true").err, HasSubstr("others than root can change it"));
  unlink(file.c_str());
  EXPECT_EQ(world.Setup(read), "secret");
}

}  // namespace
}  // namespace safehouse::test
