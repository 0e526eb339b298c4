#include "lib/compiler/catalogue.h"
#include "tests/unit/lib/compiler/compiled.h"

namespace safehouse::test {
namespace {

TEST(Catalogue, EveryModuleNamesKnownFeaturesAndCompilesForBothPlatforms) {
  const Catalogue& catalogue = *Must(Catalogue::Get());
  ASSERT_THAT(catalogue.modules(), Not(IsEmpty()));
  for (const BuiltInModule& module : catalogue.modules()) {
    EXPECT_EQ(ErrorOf(catalogue.CheckNames(module.rules)), "");
    EXPECT_EQ(ErrorOf(catalogue.CheckNames(module.credentials)), "");
    EXPECT_THAT(module.kind, ::testing::AnyOf("base", "toolchain", "feature", "agent", "app"));
    if (IsAlwaysOn(module)) continue;
    EXPECT_EQ(catalogue.Find(module.name), &module) << "two modules are called " << module.name;
    for (const v1::Platform platform : {v1::PLATFORM_LINUX, v1::PLATFORM_DARWIN}) {
      Launch launch;
      launch.Enable(module.name).request.set_platform(platform);
      EXPECT_TRUE(HasModule(launch.Policy(), module.name));
    }
  }
}

TEST(Compiler, OpensTheWorkdirAndKeepsHomeClosed) {
  Launch launch;
  EXPECT_TRUE(launch.Writes("src/main.c"));
  EXPECT_TRUE(launch.Reads("/usr/bin/git"));
  EXPECT_FALSE(launch.Reads("~/notes.txt"));
  launch.request.clear_workdir();
  EXPECT_FALSE(launch.User("files.write = ['./x']").Reads("/home/ann/app/x"));
  EXPECT_FALSE(launch.Reads("/x"));
}

TEST(Compiler, RulesKnowTheirFileLineAndReason) {
  const v1::Policy policy =
      Launch().User("[files]\ndeny = [\n'./a',\n{ path = './b', why = 'Ours' }]").Policy();
  const Verdict verdict = Evaluator(policy).Decide(v1::ACCESS_READ, "/home/ann/app/b/c");
  EXPECT_EQ(DescribeRule(*verdict.rule, policy.home()),
            "deny ~/app/b (~/.config/safehouse/policy.toml:4)");
  EXPECT_EQ(verdict.rule->origin().reason(), "Ours");
  EXPECT_EQ(verdict.rule->layer(), layer::kUser);
}

TEST(Compiler, WhatTheMachineSuppliesIsNeverAPattern) {
  Launch launch;
  launch.request.set_home("/h/*{a,b}");
  launch.request.set_workdir("/w/**");
  (*launch.request.mutable_variables())["DATA"] = "/d/*/";
  launch.User("files.read = ['~/x', './y*', '${DATA}/z']").Flag(v1::PathOption::READ, "/f/*");
  for (const char* path : {"/h/*{a,b}/x", "/w/**/y1", "/d/*/z", "/f/*"}) {
    EXPECT_TRUE(launch.Reads(path)) << path;
  }
  for (const char* path : {"/h/a/x", "/h/*a/x", "/w/q/y1", "/d/q/z", "/f/q"}) {
    EXPECT_FALSE(launch.Reads(path)) << path;
  }
}

TEST(Compiler, AVariableMovesAGrantAndDoublesARestriction) {
  Launch launch;
  launch.User(
      "[files]\nread = ['${A:-${B:-~/c}/b}/x', '/r/${UID}/y', '../lib', '/open']\n"
      "deny = ['${KEY:-/open/old}', '${UNSET}/k']");
  EXPECT_TRUE(launch.Reads("~/c/b/x"));
  EXPECT_TRUE(launch.Reads("/r/1000/y"));
  EXPECT_TRUE(launch.Reads("~/lib/a"));
  EXPECT_THAT(launch.Warnings(), ElementsAre(HasSubstr("UNSET is not set")));
  (*launch.request.mutable_variables())["B"] = "/elsewhere";
  (*launch.request.mutable_variables())["KEY"] = "/open/new";
  EXPECT_TRUE(launch.Reads("/elsewhere/b/x"));
  EXPECT_FALSE(launch.Reads("~/c/b/x"));
  EXPECT_FALSE(launch.Reads("/open/new"));
  EXPECT_FALSE(launch.Reads("/open/old"));
}

TEST(Compiler, AVariableCannotTurnADefaultIntoAGrantOfHome) {
  Launch launch;
  (*launch.request.mutable_variables())["NVM_DIR"] = "/home/ann/nvm";
  EXPECT_TRUE(launch.Reads("~/nvm/x"));
  for (const char* value : {"/home/ann", "/home/ann/x/..", "/home/", "/"}) {
    (*launch.request.mutable_variables())["NVM_DIR"] = value;
    EXPECT_FALSE(launch.Reads("~/notes.txt")) << value;
  }
}

TEST(Compiler, ADenySurvivesABroaderAllowUntilALaterLayerNamesIt) {
  Launch launch;
  launch.User("files.deny = ['~/docs/tax']").Flag(v1::PathOption::WRITE, "~");
  EXPECT_TRUE(launch.Reads("~/docs/a"));
  EXPECT_FALSE(launch.Reads("~/docs/tax/2024"));
  EXPECT_FALSE(launch.Reads("~/.ssh/id_ed25519"));
  EXPECT_TRUE(launch.Option("files.read = ['~/docs/tax/2024']").Reads("~/docs/tax/2024"));
  EXPECT_FALSE(launch.Writes("~/docs/tax/2024"));
}

TEST(Compiler, TheCommandSelectsItsAgentAndOtherAgentsLoginsStayClosed) {
  Launch launch;
  launch.Flag(v1::PathOption::READ, "~");
  EXPECT_FALSE(launch.Reads("~/.claude.json"));
  launch.request.add_command_names("claude");
  EXPECT_TRUE(launch.Writes("~/.claude.json"));
  EXPECT_FALSE(launch.Reads("~/.codex/auth.json"));
}

TEST(Compiler, OnlyTheCommandBringsItsModulesArguments) {
  const auto arguments = [](const Launch& launch) {
    const v1::Policy policy = launch.Policy();
    Strings all;
    for (const v1::Module& module : policy.modules()) {
      all.insert(all.end(), module.arguments().begin(), module.arguments().end());
    }
    return all;
  };
  Launch launch;
  EXPECT_THAT(arguments(launch.Enable("all-agents")), IsEmpty());
  launch.request.add_command_names("codex");
  EXPECT_THAT(arguments(launch), ElementsAre("-c", HasSubstr("danger-full-access")));
}

TEST(Compiler, OnlyAModuleWatchesByKeyOrCreatesAFile) {
  EXPECT_THAT(Launch().Project("files.watch = [{ path = './.envrc', json_keys = ['a'] }]").Error(),
              HasSubstr("unknown key `json_keys`"));
  EXPECT_THAT(Launch().User("files.write = [{ path = '~/a', initial = 'b' }]").Error(),
              HasSubstr("unknown key `initial`"));
}

TEST(Compiler, FeaturesIgnoreCaseLiftDeniesAndMustExist) {
  Launch launch;
  launch.User("files.deny = [{ path = './x', unless = 'docker' }]");
  EXPECT_FALSE(launch.Reads("x"));
  EXPECT_TRUE(launch.Enable("Docker").Reads("x"));
  EXPECT_TRUE(HasModule(Launch().Enable("onepassword").Policy(), "1password"));
  EXPECT_THAT(Launch().Enable("dokcer").Error(), HasSubstr("did you mean `docker`"));
  EXPECT_THAT(Launch().User("\nenable = ['dokcer']").Error(), HasSubstr("policy.toml:2: unknown"));
}

TEST(Compiler, PlatformTablesApplyToTheirPlatform) {
  Launch launch;
  launch.User("linux.files.read = ['/l']\ndarwin.files.read = ['/d']");
  EXPECT_TRUE(launch.Reads("/l") && !launch.Reads("/d"));
  launch.request.set_platform(v1::PLATFORM_DARWIN);
  EXPECT_TRUE(launch.Reads("/d") && !launch.Reads("/l"));
}

TEST(Compiler, ACommandMustBeOnEveryList) {
  Launch launch;
  EXPECT_FALSE(launch.Policy().has_commands());
  launch.User("commands.allow = ['git', 'npm', './run']")
      .Project("commands.allow = ['git', 'nc', './run']");
  EXPECT_THAT(launch.Policy().commands().allow(), ElementsAre("git", "/home/ann/app/run"));
  EXPECT_TRUE(launch.Option("commands.allow = []").Policy().has_commands());
}

TEST(Compiler, HostsCountOnlyUnderAnAllowlist) {
  Launch launch;
  launch.request.add_command_names("claude");
  EXPECT_THAT(launch.Policy().network().hosts(), IsEmpty());
  launch.request.add_allow_hosts("API.example.com.");
  EXPECT_TRUE(launch.Reaches("api.example.com"));
  EXPECT_TRUE(launch.Reaches("api.anthropic.com"));
  EXPECT_FALSE(launch.Reaches("example.com"));
  launch.request.set_network_mode(v1::NETWORK_MODE_OFF);
  EXPECT_THAT(launch.Error(), HasSubstr("conflicts with --net off"));
}

TEST(Compiler, ADeniedHostIsNeverLeftToAnOpenNetwork) {
  Launch launch;
  launch.User("network.deny = ['uploads.example.org']");
  EXPECT_FALSE(launch.Reaches("uploads.example.org"));
  EXPECT_TRUE(launch.Reaches("www.example.org"));
  launch.request.set_network_mode(v1::NETWORK_MODE_OPEN);
  EXPECT_THAT(launch.Error(), HasSubstr("policy.toml:1"));
}

TEST(Compiler, PinnedAddressesAreKeptWheneverAGatewayRuns) {
  const std::string pin = "network.hosts = { 'a.example.com' = '192.0.2.1' }";
  Launch launch;
  EXPECT_EQ(launch.User(pin).Policy().network().pinned_addresses_size(), 0);
  launch.request.add_secrets("key");
  const v1::NetworkPolicy network = launch.Policy().network();
  EXPECT_EQ(network.mode(), v1::NETWORK_MODE_OPEN);
  EXPECT_TRUE(PinnedAddress(network, "a.example.com").has_value());
  EXPECT_EQ(launch.User("").Project(pin).Policy().network().pinned_addresses_size(), 0)
      << "an unapproved file pins nothing";
}

TEST(Compiler, OnlyPinnedRemotesBringTheirHosts) {
  Launch launch;
  launch.User("network.mode = 'allowlist'");
  launch.governance.pinned_remotes = {"git@git.example.com:a/b.git", "http://localhost:5432/x"};
  launch.request.add_remote_urls("https://planted.example.net/x");
  EXPECT_TRUE(launch.Reaches("git.example.com:22"));
  EXPECT_FALSE(launch.Reaches("localhost:5432"));
  EXPECT_FALSE(launch.Reaches("planted.example.net"));
  EXPECT_THAT(launch.Warnings(), ElementsAre(HasSubstr("planted.example.net/x is new")));
}

}  // namespace
}  // namespace safehouse::test
