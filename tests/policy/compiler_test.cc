#include <rapidcheck.h>

#include "daemon/policy/catalogue.h"
#include "tests/policy/compiled.h"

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

TEST(ProjectFile, NarrowsAtOnceAndWidensOnlyWhenApproved) {
  const std::string text =
      "enable = ['docker']\nfiles = { read = ['~/.aws'], deny = ['./data'], quiet = ['~'] }\n"
      "env = { pass = ['TOKEN'], set = { A = '1' } }";
  Launch launch;
  launch.Project(text);
  EXPECT_FALSE(launch.Reads("data/x"));
  EXPECT_FALSE(launch.Reads("~/.aws/config"));
  const v1::Policy waiting = launch.Policy();
  EXPECT_FALSE(HasModule(waiting, "docker"));
  EXPECT_EQ(waiting.files_size(), Launch().Policy().files_size() + 1);
  EXPECT_FALSE(Contains(waiting.environment().pass(), "TOKEN"));
  EXPECT_EQ(waiting.environment().set().count("A"), 0);
  EXPECT_THAT(launch.Warnings(), ElementsAre(HasSubstr("not approved")));
  launch.governance.project.approved = text;
  EXPECT_TRUE(launch.Reads("~/.aws/config"));
  EXPECT_THAT(launch.Warnings(), IsEmpty());
}

TEST(ProjectFile, TheApprovedVersionOutlastsAnEditAndADeletion) {
  Launch launch;
  launch.governance.project.approved = "files = { read = ['/a'], deny = ['./x'] }";
  launch.Project("# tidied\r\n[files]\r\nread = ['/a']\r\ndeny = ['./x', './y']\r\n");
  EXPECT_THAT(launch.Warnings(), IsEmpty());
  launch.Project("files = { read = ['/b'], deny = ['./y'] }");
  EXPECT_TRUE(launch.Reads("/a"));
  EXPECT_FALSE(launch.Reads("/b") || launch.Reads("x") || launch.Reads("y"));
  EXPECT_THAT(launch.Warnings(), ElementsAre(HasSubstr("approved version stays in force")));
  launch.request.clear_project_policy();
  EXPECT_TRUE(launch.Reads("/a") && !launch.Reads("x"));
  EXPECT_THAT(launch.Warnings(), ElementsAre(HasSubstr("was deleted")));
}

TEST(ProjectFile, AnUnapprovedAllowlistOnlyEverReplacesAnOpenNetwork) {
  const std::string first = "network = { mode = 'allowlist', allow = ['a.example.com'] }";
  const auto project = [&] { return Launch().Project(first); };
  EXPECT_TRUE(project().Reaches("a.example.com"));
  EXPECT_FALSE(project().Reaches("b.example.com"));
  EXPECT_THAT(project().Warnings(), IsEmpty());
  for (const char* own : {"mode = 'off'", "mode = 'allowlist'", "deny = ['a.example.com']"}) {
    EXPECT_FALSE(project().User(Cat("[network]\n", own)).Reaches("a.example.com")) << own;
  }
  Launch flagged = project();
  flagged.request.add_allow_hosts("c.example.com");
  EXPECT_FALSE(flagged.Reaches("a.example.com"));
  EXPECT_THAT(flagged.Warnings(), ElementsAre(HasSubstr("not approved")));
  Launch edited;
  edited.governance.project.held = {first};
  edited.Project("network = { mode = 'allowlist', allow = ['a.example.com', 'b.example.com'] }");
  EXPECT_TRUE(edited.Reaches("a.example.com") && !edited.Reaches("b.example.com"));
  EXPECT_FALSE(edited.Project("network.mode = 'open'").Reaches("b.example.com"));
}

constexpr const char* kCeiling = R"([locked]
forbid = ["docker", "cloud-credentials", "from-a-later-release"]
files = { deny = ["~/vault"], readonly = ["./infra"] }
network = { mode = "allowlist", allow = ["*.example.com"], deny = ["paste.example.com"] }
env = { deny = ["AWS_*"] }
)";

TEST(Ceiling, RefusesWhatItForbidsWithTheTeamAndTheRule) {
  const auto member = [] { return Launch().Team(kCeiling); };
  EXPECT_EQ(member().Error(), "");
  EXPECT_THAT(member().Enable("docker").Error(),
              HasSubstr("`docker` (--enable) is forbidden by team acme v7: locked forbid docker "
                        "(team.toml:4)"));
  for (const char* text :
       {"enable = ['docker']", "files.read = ['~/vault/x']", "files.write = ['./infra/a']",
        "files.read = ['~/.aws']", "network.sockets = ['/run/docker.sock']",
        "network.mode = 'open'", "network.allow = ['example.net']",
        "network.allow = ['paste.example.com']", "network.allow = ['a.example.com:22']",
        "network.hosts = { 'a.example.com' = '192.0.2.1' }", "network.ca_file = '~/ca.pem'",
        "env.pass = ['AWS_REGION']", "env.pass = ['A*']"}) {
    EXPECT_THAT(member().User(text).Error(), HasSubstr("forbidden by team acme v7")) << text;
    EXPECT_EQ(Launch().User(text).Error(), "") << text;
    EXPECT_EQ(member().Project(text).Error(), "") << "unapproved, so not asked for: " << text;
  }
  Launch launch = member();
  launch.request.set_whole_environment(true);
  EXPECT_THAT(launch.Error(), HasSubstr("locked env deny AWS_*"));
  launch = member();
  launch.request.set_workdir("/home/ann/vault/app");
  EXPECT_THAT(launch.Error(), HasSubstr("locked deny ~/vault"));
  launch = member().User("darwin.allow = [{ operation = 'appleevent-send' }]");
  launch.request.set_platform(v1::PLATFORM_DARWIN);
  EXPECT_THAT(launch.Error(), HasSubstr("forbidden by team acme v7"));
}

TEST(Ceiling, CutsBroaderGrantsAndLetsMembersNarrow) {
  Launch launch;
  launch.Team(kCeiling).Flag(v1::PathOption::WRITE, "~");
  launch.User("network = { allow = ['*'], deny = ['b.example.com'], sockets = ['/run'] }");
  EXPECT_TRUE(launch.Writes("~/x") && launch.Reads("infra/a") && launch.Reaches("a.example.com"));
  EXPECT_FALSE(launch.Reads("~/vault/x") || launch.Writes("infra/a"));
  EXPECT_TRUE(launch.Can(v1::ACCESS_CONNECT, "/run/other.sock"));
  EXPECT_FALSE(launch.Can(v1::ACCESS_CONNECT, "/run/docker.sock"));
  EXPECT_FALSE(launch.Reaches("example.net") || launch.Reaches("paste.example.com") ||
               launch.Reaches("b.example.com"));
  EXPECT_FALSE(launch.Option("network.mode = 'off'").Reaches("a.example.com"));
  EXPECT_FALSE(Launch().Team("locked.network.allow = []").Reaches("nodejs.org"));
}

TEST(Ceiling, SeveralTeamsCombineToTheStrictest) {
  Launch launch;
  launch.Team(kCeiling).Team(
      "enable = ['docker']\nfiles.read = ['~/vault', '~/lib']\nnetwork.mode = 'open'\n"
      "locked.network.allow = ['a.example.com', 'example.net']",
      "beta");
  EXPECT_FALSE(HasModule(launch.Policy(), "docker"));
  EXPECT_TRUE(launch.Reads("~/lib") && !launch.Reads("~/vault"));
  EXPECT_TRUE(launch.Reaches("a.example.com"));
  EXPECT_FALSE(launch.Reaches("b.example.com") || launch.Reaches("example.net"));
}

TEST(TeamRules, ARemoteThatASessionCouldHaveWrittenOnlyNarrows) {
  Launch launch;
  launch.Team(
      "[[repository]]\nremote = 'github.com/acme/{api,web}-*'\n"
      "files = { read = ['~/sdk'], deny = ['./data'] }\nlocked.forbid = ['docker']");
  EXPECT_TRUE(launch.Reads("data") && !launch.Reads("~/sdk"));
  launch.request.add_remote_urls("git@GitHub.com:Acme/api-2.git");
  EXPECT_FALSE(launch.Reads("data") || launch.Reads("~/sdk"));
  EXPECT_THAT(launch.Warnings(), ElementsAre(HasSubstr("github.com/acme/api-2 is new")));
  launch.request.clear_remote_urls();
  launch.governance.pinned_remotes = {"https://me@github.com:443/acme/web-1/"};
  EXPECT_TRUE(launch.Reads("~/sdk") && !launch.Reads("data"));
  EXPECT_THAT(launch.Enable("docker").Error(), HasSubstr("forbidden by team acme"));
  launch.governance.pinned_remotes = {"https://github.com.example.net/acme/web-1",
                                      "https://github.com@example.net/acme/web-1",
                                      "https://github.com/acme/web-1/../../other/x"};
  EXPECT_FALSE(launch.Reads("~/sdk"));
}

TEST(TeamRules, NamedPoliciesApplyOnRequest) {
  Launch launch;
  launch.Team("", "acme", {{"policies/data.toml", "files.read = ['/data']"}});
  EXPECT_FALSE(launch.Reads("/data"));
  launch.request.add_policies()->set_name("data");
  EXPECT_TRUE(launch.Reads("/data"));
  launch.Team("", "beta", {{"policies/data.toml", ""}});
  EXPECT_THAT(launch.Error(), HasSubstr("--policy TEAM:data"));
  launch.request.mutable_policies(0)->set_name("acme:data");
  EXPECT_TRUE(launch.Reads("/data"));
}

const Strings kSamplePaths{"~",     "~/a",    "~/a/b", "~/.aws", "./",    "./x",
                           "./x/y", "./.env", "~/*/b", "/",      "~/**/y"};
const Strings kSampleHosts{"a.example.com", "*.example.com", "*", "localhost:80"};

std::string RandomPolicy() {
  const auto list = [](const Strings& from) {
    Strings quoted;
    for (int left = *rc::gen::inRange(0, 3); left > 0; --left) {
      quoted.push_back(Cat("'", *rc::gen::elementOf(from), "'"));
    }
    return Cat(" = [", Join(quoted, ", "), "]\n");
  };
  std::string text = Cat("enable", list({"docker", "cloud-credentials", "project-secrets"}));
  for (const char* key : {"read", "write", "readonly", "deny"}) {
    text += Cat("files.", key, list(kSamplePaths));
  }
  text += Cat("network.allow", list(kSampleHosts), "network.deny", list(kSampleHosts));
  const std::string mode = *rc::gen::element<std::string>("", "", "open", "allowlist", "off");
  return mode.empty() ? text : Cat(text, "network.mode = '", mode, "'\n");
}

// Everything among a fixed set of probes that the policy allows.
std::set<std::string> OpenProbes(const Launch& launch) {
  const v1::Policy policy = launch.Policy();
  const Evaluator evaluator(policy);
  std::set<std::string> open;
  for (const char* path : {"~/n", "~/a/n", "~/a/b", "~/.aws/c", "x/y", "x/n", ".env", "n", "/n"}) {
    if (evaluator.CanRead(launch.Absolute(path))) open.insert(Cat("read ", path));
    if (evaluator.CanWrite(launch.Absolute(path))) open.insert(Cat("write ", path));
  }
  for (const char* host : {"a.example.com", "b.example.com", "example.net", "localhost:80"}) {
    if (DecideHost(policy.network(), Must(ParseEndpoint(host))).allowed) open.insert(host);
  }
  return open;
}

TEST(Layering, AnUnapprovedProjectFileNeverOpensAnything) {
  EXPECT_TRUE(rc::check([] {
    Launch launch;
    launch.User(RandomPolicy());
    if (*rc::gen::arbitrary<bool>()) launch.Option(RandomPolicy());
    if (*rc::gen::arbitrary<bool>()) {
      launch.governance.project.approved = RandomPolicy();
      launch.Project(*launch.governance.project.approved);
    }
    const auto before = OpenProbes(launch);
    for (const std::string& probe : OpenProbes(launch.Project(RandomPolicy()))) {
      RC_ASSERT(before.contains(probe));
    }
  }));
}

TEST(Layering, NothingThatCompilesGetsPastACeiling) {
  EXPECT_TRUE(rc::check([] {
    Launch launch;
    launch.Team(
        "[locked]\nforbid = ['cloud-credentials']\nfiles.deny = ['~/a/b']\n"
        "files.readonly = ['./x/y']\nnetwork.allow = ['*.example.com']");
    launch.Team(RandomPolicy(), "beta").Project(RandomPolicy());
    if (*rc::gen::arbitrary<bool>()) launch.User(RandomPolicy());
    if (const std::string error = launch.Error(); !error.empty()) {
      RC_ASSERT(error.find("team acme v7") != std::string::npos);
      return;
    }
    const auto open = OpenProbes(launch);
    for (const char* probe :
         {"read ~/a/b", "write x/y", "read ~/.aws/c", "example.net", "localhost:80"}) {
      RC_ASSERT(!open.contains(probe));
    }
  }));
}

}  // namespace
}  // namespace safehouse::test
