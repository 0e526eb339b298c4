#include "sandbox/guard/git_config.h"

#include <rapidcheck.h>

#include "lib/base/process.h"
#include "sandbox/guard/git_guard.h"
#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

// The guard is only as good as this: git must see no setting that we do not.
TEST(GitConfigReader, WhatItAcceptsGitReadsTheSameWay) {
  const Strings pieces{"[core]",
                       "[remote \"a\\\"]\"]",
                       "[A.b]",
                       "\n",
                       "\n",
                       "\r\n",
                       "\r",
                       " ",
                       "key",
                       "\nKey = ",
                       "\nk=",
                       "\"",
                       "\\\n",
                       "\\\r\n",
                       "\\\\",
                       "\\n",
                       "#",
                       ";",
                       "v",
                       "v",
                       "\n[a \"\"]",
                       "\n[a.]",
                       "\n[a.B \"C\"]",
                       "\n[a\"b\"]"};
  int compared = 0;
  EXPECT_TRUE(rc::check([&] {
    for (int i = 0; i < 5; ++i) {
      const std::string text =
          "[s]\nk=" +
          Join(*rc::gen::resize(12, rc::gen::container<Strings>(rc::gen::elementOf(pieces))), "");
      const Result<GitConfig> ours = ParseGitConfig(text);
      if (!ours) continue;
      const ProcessOutput git = Must(CaptureProcess(
          {.arguments = {"git", "config", "--file", "-", "--list", "-z"}, .directory = "/"},
          {text}));
      std::vector<std::string_view> entries = Split(git.out, '\0');
      entries.pop_back();
      RC_ASSERT(git.status == 0 && entries.size() == ours->size());
      for (size_t at = 0; at < entries.size(); ++at) {
        // Versions of git differ on which blank stands for a carriage return inside a value.
        std::string expected = Cat((*ours)[at].Key(), "\n", (*ours)[at].value);
        std::string actual =
            Cat(entries[at], entries[at].find('\n') == std::string::npos ? "\ntrue" : "");
        for (std::string* side : {&expected, &actual})
          std::replace(side->begin(), side->end(), '\r', ' ');
        RC_ASSERT(actual == expected);
      }
      ++compared;
    }
  }));
  EXPECT_GT(compared, 100);
}

Strings UnsafeKeys(std::string_view before, std::string_view after) {
  v1::Policy policy;
  policy.set_workdir("/p");
  Strings keys;
  for (const GitSetting& setting :
       UnsafeGitSettings(policy, "/p/.git/modules/m/config", Must(ParseGitConfig(before)),
                         Must(ParseGitConfig(after)))) {
    keys.push_back(setting.Key());
  }
  return keys;
}

TEST(GitGuard, OnlyKnownHarmlessChangesPass) {
  EXPECT_THAT(UnsafeKeys("[alias]a=!x",
                         "[alias]a=!x\n[remote \"o\"]url=git@h:r\n[core]worktree=../../../m"),
              IsEmpty());
  EXPECT_THAT(
      UnsafeKeys("", "[new]thing=1\n[remote \"o\"]url=ext::x\nuploadpack=x\n[core]worktree=/h"),
      ElementsAre("new.thing", "remote.o.url", "remote.o.uploadpack", "core.worktree"));
  EXPECT_THAT(UnsafeKeys("[core]pager=x\npager=less", "[core]pager=x"), ElementsAre("core.pager"));
  // Git then no longer sees the last value as that key's.
  EXPECT_THAT(UnsafeKeys("[core]pager=x\npager=less", "[core]pager=x\n[core \"\"]pager=less"),
              ElementsAre("core.pager", "core..pager"));
}

}  // namespace
}  // namespace safehouse::test
