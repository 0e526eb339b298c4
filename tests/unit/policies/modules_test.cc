#include <rapidcheck.h>

#include "lib/compiler/catalogue.h"
#include "tests/support/world.h"
#include "tests/unit/lib/compiler/compiled.h"
#include "tests/unit/policies/secrets.h"

namespace safehouse::test {
namespace {

const std::vector<BuiltInModule>& AllModules() { return Must(Catalogue::Get())->modules(); }

Strings ReadableAmong(const Launch& launch, const Strings& paths) {
  const v1::Policy policy = launch.Policy();
  const Evaluator evaluator(policy);
  Strings readable;
  for (const std::string& path : paths) {
    if (evaluator.Decide(v1::ACCESS_READ, launch.Absolute(path)).allowed) readable.push_back(path);
  }
  return readable;
}

TEST(Modules, EveryRuleHasItsReason) {
  for (const v1::Platform platform : {v1::PLATFORM_LINUX, v1::PLATFORM_DARWIN}) {
    Launch launch;
    launch.request.set_platform(platform);
    for (const BuiltInModule& module : AllModules()) {
      if (!IsAlwaysOn(module)) launch.Enable(module.name);
    }
    const v1::Policy policy = launch.Policy();
    for (const v1::FileRule& rule : policy.files()) {
      EXPECT_NE(rule.origin().reason(), "") << DescribeRule(rule, policy.home());
    }
    for (const v1::DarwinRule& rule : policy.darwin()) {
      EXPECT_NE(rule.origin().reason(), "") << rule.operation();
    }
  }
}

TEST(Modules, EveryFeatureSaysWhatItCosts) {
  for (const BuiltInModule& module : AllModules()) {
    if (module.kind == "feature") {
      EXPECT_NE(module.cost, "") << module.name;
    }
  }
}

TEST(Modules, EveryDocumentedFeatureIsAcceptedOnBothPlatforms) {
  for (const std::string& name : SplitList(
           "1password onepassword agent-browser all-agents all-apps browser-native-messaging "
           "chromium-full chromium-headless cleanshot clipboard cloud-credentials cloud-storage "
           "docker electron keychain kubectl lldb macos-gui microphone playwright-chrome "
           "process-control shell-init spotlight ssh vscode wide-read xcode host-tmp "
           "project-secrets git-hooks tool-credentials toolchain-writes open-apps agent-safehouse "
           "gui host-sockets fast-writes gpu github-downloads google-downloads",
           ' ')) {
    Launch launch;
    EXPECT_EQ(launch.Enable(name).Error(), "");
    launch.request.set_platform(v1::PLATFORM_DARWIN);
    EXPECT_EQ(launch.Error(), "");
  }
}

TEST(Modules, SecretsSurviveAGrantOfEverything) {
  Launch launch;
  launch.User("[files]\nwrite = ['~', '/']");
  EXPECT_THAT(ReadableAmong(launch, {"~/notes.txt"}), ElementsAre("~/notes.txt"));
  EXPECT_THAT(ReadableAmong(launch, kSecretsEverywhere), IsEmpty());
  EXPECT_THAT(ReadableAmong(launch, kSecretsOfLinux), IsEmpty());
}

TEST(Modules, AnAgentReadsItsOwnLoginAndNoOther) {
  Strings logins;
  for (const auto& [command, login] : kAgentLogins) logins.push_back(login);
  for (const auto& [command, login] : kAgentLogins) {
    Launch launch;
    launch.request.add_command_names(command);
    EXPECT_TRUE(launch.Writes(login)) << login;
    EXPECT_THAT(ReadableAmong(launch.Enable("wide-read"), logins), ElementsAre(login));
  }
  EXPECT_EQ(ReadableAmong(Launch().Enable("all-agents"), logins), logins);
}

TEST(Modules, BackupsOfSecretsSurviveAGrantOfEverything) {
  Strings backups;
  const auto add_backups = [&](const std::string& path) {
    for (const char* ending : {".bak", "~", ".tmp.41.f0"}) backups.push_back(path + ending);
  };
  for (const std::string& secret : kSecretsEverywhere) add_backups(secret);
  for (const auto& [command, login] : kAgentLogins) add_backups(login);
  backups.insert(backups.end(), {"~/.ssh.old/id_rsa", "~/.aws-backup/credentials"});
  const Strings neighbours{"~/.config/openbox/rc.xml", "~/.codex/worktrees/a/main.c"};
  for (const char* grant :
       {"enable = ['wide-read']", "files.write = ['~']", "files.read = ['~/.*']"}) {
    Launch launch;
    launch.User(grant);
    EXPECT_THAT(ReadableAmong(launch, backups), IsEmpty()) << grant;
    EXPECT_EQ(ReadableAmong(launch, neighbours), neighbours) << grant;
  }
  EXPECT_TRUE(Launch().User("files.read = ['~', '~/.netrc.bak']").Reads("~/.netrc.bak"));
}

TEST(Modules, OnlyAModuleCanMakeAFolderPrivate) {
  EXPECT_THAT(Launch().User("files.write = [{ path = '~/a', private = true }]").Error(),
              HasSubstr("unknown key `private`"));
}

TEST(Modules, NoMixOfModulesOpensAPrivateKeyOrAShellStartUpFile) {
  Strings names;
  for (const BuiltInModule& module : AllModules()) {
    if (!IsAlwaysOn(module)) names.push_back(module.name);
  }
  EXPECT_TRUE(rc::check([&] {
    Launch launch;
    launch.request.set_platform(*rc::gen::element(v1::PLATFORM_LINUX, v1::PLATFORM_DARWIN));
    for (int i = 0; i < 4; ++i) launch.Enable(*rc::gen::elementOf(names));
    const v1::Policy policy = launch.Policy();
    const Evaluator evaluator(policy);
    for (const char* key : {"~/.ssh/id_ed25519", "~/.gnupg/private-keys-v1.d/a.key"}) {
      RC_ASSERT(!evaluator.Decide(v1::ACCESS_READ, launch.Absolute(key)).allowed);
    }
    for (const char* path :
         {"~/.bashrc", "~/.zshenv", "~/.gitconfig", "~/.config/git/config", "~/.ssh/config",
          "~/.ssh/authorized_keys", "~/.config/autostart/a", "~/Library/LaunchAgents/a"}) {
      RC_ASSERT(!evaluator.Decide(v1::ACCESS_WRITE, launch.Absolute(path)).allowed);
    }
  }));
}

TEST(Modules, CachesAreWritableAndWhatRunsOutsideIsNot) {
  Launch launch;
  for (const char* cache :
       {"~/.npm/_cacache/a", "~/.cache/pip/a", "~/.cargo/registry/a", "~/go/pkg/mod/a",
        "~/.m2/repository/a", "~/.gradle/caches/a", "~/.bun/install/cache/a", "~/.nuget/packages/a",
        "~/.cache/zig/a", "~/.pub-cache/hosted/a"}) {
    EXPECT_TRUE(launch.Writes(cache)) << cache;
  }
  for (const char* code :
       {"~/.local/bin/a", "~/.cargo/bin/a", "~/.cargo/config.toml", "~/go/bin/a", "~/.nvm/nvm.sh",
        "~/.pyenv/shims/a", "~/.gradle/init.d/a", "~/.bun/bin/bun", "~/.local/share/mise/shims/a",
        "~/.rbenv/shims/a", "~/.mix/archives/a", "~/.dotnet/tools/a", "~/.cabal/store/a",
        "~/.opam/a", "~/.pub-cache/bin/a", "~/.local/share/uv/tools/a"}) {
    EXPECT_TRUE(launch.Reads(code)) << code;
    EXPECT_FALSE(launch.Writes(code)) << code;
    EXPECT_TRUE(Launch().Enable("toolchain-writes").Writes(code)) << code;
  }
}

TEST(Modules, RelocatedHomesAreFollowed) {
  Launch launch;
  launch.Enable("wide-read").request.add_command_names("opencode");
  launch.request.mutable_variables()->insert(
      {{"CARGO_HOME", "/d/cargo"}, {"XDG_CACHE_HOME", "/d/cache"}, {"CODEX_HOME", "/d/codex"}});
  EXPECT_TRUE(launch.Writes("/d/cargo/registry/a"));
  EXPECT_TRUE(launch.Writes("/d/cache/opencode/a"));
  EXPECT_FALSE(launch.Writes("/d/cargo/bin/a"));
  EXPECT_THAT(ReadableAmong(launch, {"/d/cargo/credentials.toml", "/d/codex/auth.json"}),
              IsEmpty());
}

TEST(Modules, EditorsAndPromptsKeepTheirHistoriesClosed) {
  const Strings settings{
      "~/.vimrc",  "~/.vim/pack/a/start/b.vim", "~/.config/nvim/init.lua", "~/.emacs.d/init.el",
      "~/.psqlrc", "~/.julia/config/startup.jl"};
  const Strings histories{"~/.viminfo",
                          "~/.vim/undo/a",
                          "~/.emacs.d/history",
                          "~/.psql_history",
                          "~/.local/share/nano/search_history",
                          "~/.julia/logs/repl_history.jl"};
  for (const v1::Platform platform : {v1::PLATFORM_LINUX, v1::PLATFORM_DARWIN}) {
    Launch launch;
    launch.request.set_platform(platform);
    EXPECT_EQ(ReadableAmong(launch, settings), settings);
    EXPECT_THAT(ReadableAmong(launch, histories), IsEmpty());
    for (const std::string& path : settings) EXPECT_FALSE(launch.Writes(path)) << path;
  }
}

TEST(Modules, HostsThatTakeAnybodysUploadsNeedAFeature) {
  Launch launch;
  launch.User("network.mode = 'allowlist'");
  EXPECT_TRUE(launch.Reaches("services.gradle.org:443"));
  EXPECT_FALSE(launch.Reaches("github.com:443"));
  EXPECT_TRUE(launch.Enable("github-downloads").Reaches("github.com:443"));
  EXPECT_FALSE(launch.Reaches("storage.googleapis.com:443"));
  EXPECT_TRUE(launch.Enable("google-downloads").Reaches("storage.googleapis.com:443"));
}

// Each rule costs time at every launch.
TEST(Modules, ADefaultSessionStaysSmall) { EXPECT_LT(Launch().Policy().files_size(), 880); }

TEST(Modules, ShellInitWrapsEveryAgentAndTheDocsListEveryModule) {
  const std::string functions = World().Safehouse({"shell-init", "bash"}).out;
  const std::string docs = Must(ReadFile(SourcePath("docs/catalogue.md")));
  for (const BuiltInModule& module : AllModules()) {
    if (module.kind != "base") {
      EXPECT_TRUE(docs.find(Cat('`', module.name, '`')) != std::string::npos) << module.name;
    }
    if (module.kind != "agent") continue;
    EXPECT_TRUE(functions.find(Cat("function ", module.commands.at(0), " ")) != std::string::npos)
        << module.name;
  }
}

}  // namespace
}  // namespace safehouse::test
