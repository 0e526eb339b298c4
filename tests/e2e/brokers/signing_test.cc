#include "tests/e2e/asking/person.h"

namespace safehouse::test {
namespace {

class Signing : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    world.Setup(
        "git init -q; git commit -q --allow-empty -m First; git config --global commit.gpgsign "
        "true");
    if (std::string_view(GetParam()) == "ssh") {
      world.Setup(R"(mkdir -p ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_sign
          echo $(git config user.email) $(cat ~/.ssh/id_sign.pub) > ~/.ssh/allowed_signers
          git config --global gpg.format ssh; git config --global user.signingKey '~/.ssh/id_sign'
          git config --global gpg.ssh.allowedSignersFile '~/.ssh/allowed_signers')");
    } else if (FindProgram("gpg-agent", world.environment.at("PATH"))) {
      world.Setup(
          R"sh(gpg -q --batch --passphrase '' --quick-generate-key "Me <$(git config user.email)>" ed25519 2>/dev/null)sh");
    } else {
      GTEST_SKIP() << "gpg-agent is not installed";
    }
  }
  void TearDown() override { (void)world.Host("gpgconf --kill all"); }

  [[nodiscard]] ProcessOutput Run(const std::string& script,
                                  const char* option = "--enable=git-sign") const {
    return world.Confined(Cat("set -eo pipefail; { ", script, "; } 2>&1 | cat"), {option});
  }

  World world;
};
INSTANTIATE_TEST_SUITE_P(With, Signing, ::testing::Values("ssh", "gpg"),
                         [](const auto& way) { return way.param; });

TEST_P(Signing, CommitsTagsAndRebasesAreSignedAndVerifiedInside) {
  const ProcessOutput output =
      Run("for n in 1 2; do touch $n; git add $n; git commit -qm $n; done; git rebase -qf HEAD~2; "
          "git tag -sm Release v1; git verify-tag v1; git log -2 --format=%G?");
  EXPECT_TRUE(Exited(output, 0, "G\nG\n"));
  EXPECT_THAT(world.Query({"denials"}), IsEmpty());
  EXPECT_EQ(world.Setup("git log -2 --format=%G?"), "G\nG\n");
  const Json signatures = world.Query({"sessions", "show"}).at(0)["signatures"];
  ASSERT_EQ(signatures.size(), 5);
  EXPECT_EQ(signatures[4]["tag"], "v1");
  EXPECT_EQ(signatures[4]["object"], world.Setup("git rev-parse HEAD").substr(0, 40));
}

TEST_P(Signing, NothingElseIsSigned) {
  EXPECT_TRUE(Exited(Run("git -c user.email=other@example.test commit --allow-empty -m x"), 128,
                     "in your own name"));
  EXPECT_TRUE(Exited(Run("git -c user.name=Other commit --allow-empty -m x"), 128,
                     "only what is in your own name"));
  EXPECT_TRUE(Exited(Run("git -c user.signingKey=another commit --allow-empty -m x"), 128,
                     "git wants another key"));
  EXPECT_TRUE(Exited(Run("git -c 'user.signingKey=key::ssh-ed25519 B' commit --allow-empty -m x"),
                     128, "git wants another key"));
  const std::string sign =
      std::string_view(GetParam()) == "ssh"
          ? "$(git config gpg.ssh.program) -Y sign -n git -f ~/.ssh/id_sign text; cat text.sig"
          : "$(git config gpg.program) --status-fd=2 -bsau $(git config user.email) < text";
  EXPECT_TRUE(Exited(Run("echo 'I owe you' > text; " + sign), 1, "only a commit or a tag"));
  EXPECT_TRUE(Exited(Run("git cat-file commit HEAD > text; " + sign), 0, "SIGNATURE"));
}

TEST_P(Signing, WithoutTheFeatureTheFirstSignatureIsAQuestion) {
  EXPECT_TRUE(Exited(Run("git commit --allow-empty -m x", "--net=open"), 128,
                     "safehouse allow feature git-sign"));
  Person person(world);
  person.Follow();
  person.StartSession("out", "git commit -q --allow-empty -m 1; git commit -q --allow-empty -m 2");
  EXPECT_EQ(person.Answer("session")["target"], "git-sign");
  EXPECT_EQ(person.Await("out"), "done\n");
  EXPECT_EQ(world.Setup("git log -2 --format=%G?"), "G\nG\n");
}

using SigningKey = WorldTest;

TEST_F(SigningKey, FollowsAnIncludeForTheRepositoryIntoItsWorktrees) {
  world.Setup(R"(git init -q; git commit -q --allow-empty -m First; git worktree add -q ~/tree
      mkdir -p ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_work
      git config -f ~/.gitconfig-work gpg.format ssh; git config -f ~/.gitconfig-work user.signingKey ~/.ssh/id_work
      git config --global 'includeIf.gitdir:~/project/.path' ~/.gitconfig-work)");
  EXPECT_TRUE(Succeeded(world.Host(
      "cd ~/tree; safehouse run --enable=git-sign -- git commit -S --allow-empty -m x")));
}

TEST_F(SigningKey, WithAPassphraseAndNoAgentItFailsAndSaysWhy) {
  world.Setup(
      R"(git init -q; mkdir -p ~/.ssh; ssh-keygen -q -t ed25519 -N passphrase -f ~/.ssh/id_sign
      git config --global gpg.format ssh; git config --global user.signingKey ~/.ssh/id_sign)");
  EXPECT_TRUE(Exited(world.Confined("git commit -S --allow-empty -m x", {"--enable=git-sign"}), 128,
                     "no terminal to prompt on"));
  EXPECT_TRUE(
      Succeeded(world.Host("printf '#!/bin/sh\\necho passphrase' > ~/ask; chmod +x ~/ask; "
                           "SSH_ASKPASS=~/ask SSH_ASKPASS_REQUIRE=force "
                           "safehouse run --enable=git-sign -- git commit -S --allow-empty -m x")));
}

}  // namespace
}  // namespace safehouse::test
