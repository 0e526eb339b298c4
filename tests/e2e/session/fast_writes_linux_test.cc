#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

class FastWrites : public EverySettingTest {
 protected:
  const Strings fast{"--enable", "fast-writes", "--add-dirs-ro", "~/shelf"};
};
IN_EVERY_SETTING(FastWrites);

TEST_P(FastWrites, LosesOneKindOfRecordAndNoRefusal) {
  world.Write("~/shelf/book", "old");
  world.Write("~/.ssh/id", "key");
  world.Write(".env", "KEY=1");
  world.Setup("git init -q .");
  const std::string script =
      "echo new > ~/shelf/book; echo x > ~/new; cat ~/.ssh/id .env; echo x > .git/hooks/pre-push;"
      "echo x >> .env; echo made > file && cat file";
  EXPECT_EQ(world.Confined(script, fast).out, "KEY=redacted-by-safehouse\nmade\n");
  EXPECT_EQ(world.Read("~/shelf/book") + world.Read(".env"), "oldKEY=1");
  EXPECT_FALSE(world.Exists("~/new") || world.Exists(".git/hooks/pre-push"));
  EXPECT_FALSE(FindDenial(world, "write", "~/new").is_null());
  EXPECT_FALSE(FindDenial(world, "read", "~/.ssh/id").is_null());
  EXPECT_EQ(FindDenial(world, "write", "~/shelf/book").is_null(), has_fuse());

  EXPECT_TRUE(
      Exited(world.Confined(script, {"--add-dirs-ro", "~/shelf"}), 0, "book: Permission denied"));
  EXPECT_FALSE(FindDenial(world, "write", "~/shelf/book").is_null());
}

TEST_P(FastWrites, StillReportsWhatWouldRunOutside) {
  world.Write("~/shelf/book", "");
  const ProcessOutput output =
      world.Confined("echo 'echo hi' > .envrc; echo '[files]' > .safehouse.toml", fast);
  // Without FUSE every write is observed all the same.
  EXPECT_TRUE(has_fuse() ? Succeeded(output) : Refused(output, EACCES));
  for (const char* name : {".envrc", ".safehouse.toml"}) {
    EXPECT_TRUE(Eventually([&] { return !FindDenial(world, "write", name).is_null(); })) << name;
  }
}

TEST_P(FastWrites, YieldsToADenyThatSomebodyWrote) {
  world.Write("~/deny.toml", "files.deny = ['./prod.tfvars', '~/elsewhere']");
  const ProcessOutput output = world.Confined("echo x > prod.tfvars; echo x > other",
                                              {"--enable=fast-writes", "--policy=~/deny.toml"});
  EXPECT_FALSE(world.Exists("prod.tfvars"));
  EXPECT_TRUE(world.Exists("other"));
  EXPECT_EQ(output.err.find("fast-writes is off") != std::string::npos, has_fuse()) << output;
  world.Write("~/deny.toml", "files.deny = ['~/elsewhere']");
  EXPECT_EQ(world.Confined("true", {"--enable=fast-writes", "--policy=~/deny.toml"}).err, "");
}

TEST_P(FastWrites, YieldsToAPolicyThatRequiresTheLog) {
  world.Write("~/shelf/book", "");
  world.Write(".safehouse.toml", "require = ['denial-log']");
  EXPECT_TRUE(Succeeded(world.Confined("true")));
  EXPECT_EQ(world.Confined("true", fast).status, has_fuse() ? 125 : 0);
}

}  // namespace
}  // namespace safehouse::test
