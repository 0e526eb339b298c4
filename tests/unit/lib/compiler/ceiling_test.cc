#include <rapidcheck.h>

#include "tests/unit/lib/compiler/compiled.h"

namespace safehouse::test {
namespace {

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

TEST(TeamRules, ARemoteIsOnTheHostThatGitWouldReach) {
  EXPECT_EQ(NormalRemote("example.net:x@github.com:acme/api"), "example.net/x@github.com:acme/api");
  EXPECT_THAT(NormalRemote("https://example.net#@github.com/acme/api"),
              testing::StartsWith("example.net/"));
  EXPECT_EQ(NormalRemote("git@[2001:db8::1]:acme/api.git"), "[2001:db8::1]/acme/api");
  EXPECT_EQ(NormalRemote("ssh://git@[2001:db8::1]:22/acme/api"), "[2001:db8::1]/acme/api");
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
