#include "sandbox/guard/git_hooks.h"

#include "sandbox/guard/git_guard.h"
#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

// As git-lfs 3.7.1 writes it.
constexpr std::string_view kPrePush = R"sh(#!/bin/sh
command -v git-lfs >/dev/null 2>&1 || { printf >&2 "\n%s\n\n" "This repository is configured for Git LFS but 'git-lfs' was not found on your path. If you no longer wish to use Git LFS, remove this hook by deleting the 'pre-push' file in the hooks directory (set by 'core.hookspath'; usually '.git/hooks')."; exit 2; }
git lfs pre-push "$@"
)sh";

TEST(GitHooks, OnlyTheExactTextOfGitLfsIsRecognised) {
  constexpr std::string_view kPath = "/p/.git/hooks/pre-push";
  EXPECT_TRUE(IsLfsHook(kPath, kPrePush));
  EXPECT_FALSE(IsLfsHook("/p/.git/hooks/post-merge", kPrePush));
  EXPECT_FALSE(IsLfsHook(kPath, Cat(kPrePush, "./other\n")));
  for (size_t at = 0; at < kPrePush.size(); ++at) {
    EXPECT_FALSE(IsLfsHook(kPath, kPrePush.substr(0, at))) << at;
    EXPECT_FALSE(IsLfsHook(kPath, std::string(kPrePush).replace(at, 1, "`"))) << at;
  }
}

TEST(GitHooks, TheCommandThatFinishesAnInstallIsOurOwn) {
  const auto command = [](std::string_view hook, const Strings& arguments) {
    return CommandToInstallHook(Cat("/p/.git/hooks/", hook), arguments, "/p");
  };
  EXPECT_EQ(command("pre-commit", {"/v/bin/python3", "/v/bin/pre-commit", "install"}),
            "pre-commit install");
  EXPECT_EQ(command("commit-msg", {"python", "-m", "pre_commit"}),
            "pre-commit install --hook-type=commit-msg");
  EXPECT_EQ(command("a-$(b)", {"prek"}), "prek install");
  EXPECT_EQ(command("pre-commit", {"/p/node_modules/x/lefthook", "install"}),
            "npx lefthook install");
  EXPECT_EQ(command("pre-commit", {"cp", "scripts/pre-commit", ".git/hooks"}), "");
  EXPECT_EQ(command("pre-commit", {}), "");
  EXPECT_EQ(CommandToInstallHook("/p/.git/hooks/pre-push", {"node", "./postinstall.js"},
                                 "/p/node_modules/simple-git-hooks"),
            "npx simple-git-hooks");
  EXPECT_EQ(CommandToSetHooksPath(".husky/_"), "npx husky");
  EXPECT_EQ(CommandToSetHooksPath("a; b"), "git config core.hooksPath 'a; b'");
}

TEST(GitHooks, SomeSettingsPassOnlyWithKnownValues) {
  const auto is_safe = [](std::string_view text) {
    return UnsafeGitSettings({}, "/p/.git/config", {}, Must(ParseGitConfig(text))).empty();
  };
  for (const char* text :
       {"[extensions]refStorage=reftable", "[filter \"lfs\"]clean=git-lfs clean -- %f",
        "[lfs]url=https://example.com/lfs"}) {
    EXPECT_TRUE(is_safe(text)) << text;
  }
  for (const char* text :
       {"[extensions]refStorage=files:///elsewhere", "[filter \"lfs\"]clean=./git-lfs clean -- %f",
        "[filter \"lfs\"]clean=git-lfs clean -- %f && ./x", "[lfs]url=-oProxyCommand=x",
        "[lfs \"customtransfer.x\"]path=./x", "[lfs \"extension.x\"]clean=./x",
        "[core]sharedRepository=0666"}) {
    EXPECT_FALSE(is_safe(text)) << text;
  }
}

}  // namespace
}  // namespace safehouse::test
