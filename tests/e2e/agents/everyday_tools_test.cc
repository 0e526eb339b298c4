// What the modules of editors, prompts and pnpm open, and what they keep closed.
#include "tests/e2e/agents/workbench.h"

namespace safehouse::test {
namespace {

class EverydayTools : public Workbench {};

TEST_P(EverydayTools, NeovimGetsItsPluginsAndAStateOfItsOwn) {
  if (kIsDarwin) GTEST_SKIP() << "macOS cannot give a session a private folder at the usual path";
  world.Write("~/.local/share/nvim/site/plugin.vim", "plugin\n");
  world.Write("~/.local/share/nvim/shada/main.shada", "a yanked password\n");
  EXPECT_EQ(world.Confined("cd ~/.local/share/nvim && cat site/plugin.vim && mkdir swap && ls").out,
            "plugin\nsite\nswap\n");
  EXPECT_FALSE(world.Exists("~/.local/share/nvim/swap"));
  EXPECT_TRUE(Refused(world.Confined("cat ~/.local/share/nvim/shada/main.shada"), ENOENT));
  EXPECT_TRUE(Refused(world.Confined("echo >>~/.local/share/nvim/site/plugin.vim"), kDeniedErrno));
}

TEST_P(EverydayTools, AnEditorsSettingsAreClosedIfTheyHoldAKey) {
  world.Write("~/.config/nvim/init.lua", "vim.o.number = true\n");
  EXPECT_EQ(world.Confined("cat ~/.config/nvim/init.lua").out, "vim.o.number = true\n");
  world.Write("~/.config/nvim/init.lua", "vim.g.api_key = 'sk-0123456789abcdefghij'\n");
  EXPECT_TRUE(Refused(world.Confined("cat ~/.config/nvim/init.lua"), kDeniedErrno));
}

TEST_P(EverydayTools, APromptsHistoryIsRefusedAsRoutineButAShellsIsNot) {
  if (kIsDarwin) GTEST_SKIP() << "the system log that denials come from is lossy";
  world.Write("~/.psql_history", "typed\n");
  world.Write("~/.bash_history", "typed\n");
  EXPECT_TRUE(Refused(world.Confined("echo >>~/.psql_history"), kDeniedErrno));
  EXPECT_THAT(Denials(), IsEmpty());
  EXPECT_TRUE(Refused(world.Confined("cat ~/.bash_history"), kDeniedErrno));
  EXPECT_THAT(Denials(), ElementsAre("read ~/.bash_history"));
}

TEST_P(EverydayTools, PnpmIsToldTheStoreThatItUsesOutside) {
  const auto stores = [&] {
    return world.Confined("echo $pnpm_config_store_dir ${npm_config_store_dir-unset}").out;
  };
  const std::string usual =
      world.Path(kIsDarwin ? "~/Library/pnpm/store" : "~/.local/share/pnpm/store");
  EXPECT_EQ(stores(), usual + " unset\n");
  world.Write("pnpm-lock.yaml", "");
  EXPECT_EQ(stores(), Cat(usual, " ", usual, "\n"));

  world.Write("~/.config/pnpm/config.yaml", "storeDir: ~/new\n");
  world.Write("~/.npmrc", "store-dir = ~/old\n");
  EXPECT_EQ(stores(), Cat(world.Path("~/new"), " ", world.Path("~/old"), "\n"));
}

TEST_P(EverydayTools, AProjectsChoiceOfPnpmStoreOpensNothing) {
  world.Write("~/private/notes", "");
  world.Write("pnpm-workspace.yaml", "storeDir: ~/private\n");
  EXPECT_EQ(world.Confined("echo $pnpm_config_store_dir").out, world.Path("~/private") + "\n");
  EXPECT_TRUE(Refused(world.Confined("cat ~/private/notes"), kDeniedErrno));
}

AS_EACH_USER(EverydayTools);

}  // namespace
}  // namespace safehouse::test
