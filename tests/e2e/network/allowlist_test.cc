// Real programs under `--net allowlist`.
#include <csignal>

#include "tests/e2e/network/online_world.h"
#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

constexpr const char* kHello = "hello from api.example.test\n";

class Allowlist : public OnlineWorld {
 protected:
  [[nodiscard]] ProcessOutput Run(const std::string& script,
                                  const char* host = "api.example.test") const {
    return world.Confined(script, {"--allow-host", host});
  }

  // `command` takes the host as $1, and knows nothing of the proxy.
  void ExpectOnlyTheAllowedHost(const std::string& command) const {
    const ProcessOutput output =
        Run(Cat("unset ${!HTTP@} ${!http@} ALL_PROXY all_proxy; get() { ", command,
                "; }; get api.example.test && ! get other.example.test"));
    EXPECT_TRUE(Succeeded(output));
    EXPECT_THAT(output.out, HasSubstr(kHello));
    EXPECT_THAT(internet->Seen(), Not(HasSubstr("other")));
    EXPECT_EQ(AwaitDenial("resolve")["target"], "other.example.test");
  }
};

TEST_F(Allowlist, CurlByEveryEntranceFromTheFirstMoment) {
  const ProcessOutput output = Run(R"(
      for way in -g --noproxy=* "-xsocks5h://${ALL_PROXY#*//}" "-xsocks5://${ALL_PROXY#*//}"; do
        set -f -- ${way/=/ }
        curl -sS --cacert ca.pem "$@" https://api.example.test http://api.example.test
        curl -sf --cacert ca.pem "$@" https://other.example.test && exit 1
      done
      curl -s http://other.example.test/)");
  std::string expected;
  for (int i = 0; i < 8; ++i) expected += kHello;
  EXPECT_THAT(output.out, HasSubstr(expected + "safehouse: other.example.test:80 is blocked"))
      << output;
  EXPECT_THAT(internet->Seen(), Not(HasSubstr("other")));
  const Json denial = AwaitDenial("connect other.example.test:443");
  EXPECT_EQ(denial["process"], "curl");
  EXPECT_THAT(denial["fix"], HasSubstr("safehouse allow connect other.example.test:443"));
  EXPECT_TRUE(Eventually([&] {
    const std::string shown = world.Safehouse({"sessions", "show", "last"}).out;
    return shown.find("api.example.test:443") != std::string::npos;
  }));
}

TEST_F(Allowlist, Node) {
  REQUIRE_PROGRAM("node");
  ExpectOnlyTheAllowedHost(R"sh(NODE_EXTRA_CA_CERTS=ca.pem node -e \
      "fetch('https://$1').then(r => r.text()).then(console.log)")sh");
}

TEST_F(Allowlist, Python) {
  REQUIRE_PROGRAM("python3");
  ExpectOnlyTheAllowedHost(R"sh(SSL_CERT_FILE=ca.pem python3 -c \
      "import urllib.request as r; print(r.urlopen('https://$1').read().decode())")sh");
}

TEST_F(Allowlist, Java) {
  REQUIRE_PROGRAM("javac");
  world.Write("Get.java", R"(class Get { public static void main(String[] a) throws Exception {
      new java.net.URL(a[0]).openStream().transferTo(System.out); } })");
  world.Setup("javac Get.java");
  ExpectOnlyTheAllowedHost("java Get http://$1");
}

TEST_F(Allowlist, GitOverHttpsAndSsh) {
  REQUIRE_PROGRAM("sshd");
  ServeRepository([](const auto&) { return true; });
  world.Setup("for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done");
  const ProcessSpec server = world.Spec(
      {"/usr/sbin/sshd", "-i", "-f/dev/null", "-h", world.Path("host"), "-oStrictModes=no",
       "-oKexAlgorithms=curve25519-sha256", "-oAuthorizedKeysFile=" + world.Path("user.pub")});
  internet->Serve(kServerAddress, 22, [server](Peer& client) {
    ProcessSpec spec = server;
    spec.descriptors = {client.fd(), client.fd()};
    WaitForExit(Must(StartProcess(spec)));
  });
  // In a user namespace root's files seem to be nobody's, which ssh refuses in an included one.
  const std::string included = "/etc/ssh/ssh_config.d";
  ASSERT_TRUE(Succeeded(Must(CaptureProcess({{"mount", "-ttmpfs", "-omode=755", "x", included}}))));
  PutFile(included + "/site.conf", "ConnectTimeout 30\n");
  // The second way is the one that macOS uses.
  const std::string clone =
      Cat("set -e; ssh='ssh -i user -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null'\n",
          "url=git.example.test:", world.root, "/repo.git\n",
          "GIT_SSH_COMMAND=$ssh git clone -q $url caught\n",
          "GIT_SSH_COMMAND=\"$ssh -o 'ProxyCommand=", world.prefix,
          "/libexec/safehouse/safehouse-gateway tunnel %h %p'\" git clone -q $url tunnelled\n",
          "GIT_SSL_CAINFO=ca.pem git clone -q https://git.example.test/repo.git web; cat */file");
  const Strings options{"--allow-host=git.example.test", "--add-dirs-ro", world.prefix,
                        "--enable=project-secrets,git-hooks"};
  EXPECT_TRUE(
      RefusedOnRecord(world, world.Confined(clone, options), "connect", "git.example.test:22"));
  EXPECT_EQ(AwaitDenial("connect git.example.test:22")["process"], "ssh");
  Strings with_ssh = options;
  with_ssh.emplace_back("--allow-host=git.example.test:22");
  const ProcessOutput output = world.Confined(clone, with_ssh);
  EXPECT_EQ(output.out, "cloned\ncloned\ncloned\n") << output;
}

TEST_F(Allowlist, AddressesAndDatagramsHaveNoRoute) {
  const std::string raw = Cat("curl -sS --noproxy '*' http://", kServerAddress, "/raw");
  const std::string datagram = Cat("echo datagram >/dev/udp/", kServerAddress, "/53");
  // Every address is local inside, so this is sent. It must not arrive, which Seen shows below.
  EXPECT_TRUE(Succeeded(Run(datagram)));
  EXPECT_TRUE(RefusedOnRecord(world, Run(raw), "connect", Cat(kServerAddress, ":80")));
  EXPECT_TRUE(Exited(Run("curl -f --noproxy '*' http://api.example.test:${ALL_PROXY##*:}/"), 7,
                     "Failed to connect"));
  EXPECT_TRUE(Exited(world.Confined("curl -f http://api.example.test", {"--net=allowlist"}), 22,
                     "error: 403"));
  EXPECT_EQ(internet->Seen(), "");
  EXPECT_NE(Run("readlink /proc/self/ns/net").out, world.Setup("readlink /proc/self/ns/net"));

  EXPECT_TRUE(Succeeded(Run(raw, kServerAddress)));
  EXPECT_TRUE(Succeeded(world.Confined(datagram)));
  EXPECT_TRUE(Eventually([&] { return internet->Seen().find("datagram") != std::string::npos; }));
}

TEST_F(Allowlist, TheMachinesLoopbackOnlyByGrant) {
  const std::string get = "curl -sS localhost:5432 127.0.0.1:5432";
  EXPECT_TRUE(RefusedOnRecord(world, Run(get), "connect", "localhost:5432"));
  EXPECT_THAT(AwaitDenial("connect localhost:5432")["fix"], HasSubstr("connect localhost:5432"));
  EXPECT_EQ(Run(get, "localhost:5432").out,
            "hello from localhost:5432\nhello from 127.0.0.1:5432\n");
}

TEST_F(Allowlist, ADevServerInsideIsReachedFromOutside) {
  REQUIRE_PROGRAM("python3");
  world.Write("page", "from inside\n");
  StartSession("python3 -m http.server -b 127.0.0.1 8321 & await stop; kill $!; await end",
               {"--net=allowlist"});
  EXPECT_TRUE(
      Eventually([&] { return world.Host("curl localhost:8321/page").out == "from inside\n"; }));
  EXPECT_LT(Peer::Dial(kServerAddress, 8321).fd(), 0) << "only on loopback";
  world.Write("stop", "");
  EXPECT_TRUE(Eventually([&] { return Peer::Dial("127.0.0.1", 8321).fd() < 0; }));
}

TEST_F(Allowlist, AGrantTakesEffectInTheRunningSession) {
  const std::string session = StartSession(R"(
      get() { curl -sf --noproxy '*' api.example.test:8080 localhost:5432; echo .; }
      get >before; await granted; get >result; mv result after)",
                                           {"--net=allowlist"});
  AwaitFile("before");
  for (const char* target : {"api.example.test:8080", "localhost:5432"}) {
    EXPECT_TRUE(Succeeded(world.Safehouse({"allow", "connect", target, "--session", session})));
  }
  world.Write("granted", "");
  AwaitFile("after");
  EXPECT_EQ(world.Read("before"), ".\n");
  EXPECT_EQ(world.Read("after"),
            "hello from api.example.test:8080\nhello from localhost:5432\n.\n");
}

TEST_F(Allowlist, WithTheWardenAndItsWatchdogKilledNothingGetsOut) {
  // Builtins alone from here on, since the warden also serves the file system.
  StartSession(R"(exec 5>log 6<>/dev/tcp/api.example.test/2525; read -u 6 line; echo $line >&5
      read -u 6 line; echo cut >&5
      for target in 127.0.0.1/${ALL_PROXY##*:} api.example.test/2525; do
        : <>/dev/tcp/$target && echo leak >&5
      done; echo done >&5)",
               {"--allow-host=api.example.test:2525"});
  AwaitFile("log");
  world.Setup(kKillWardenAndWatchdog);
  EXPECT_TRUE(Eventually([&] { return world.Read("log").ends_with("done\n"); }));
  EXPECT_EQ(world.Read("log"), "220 ready\ncut\ndone\n");
}

TEST_F(Allowlist, TheMachinesProxyIsHonouredEvenByProgramsThatIgnoreIt) {
  world.environment["https_proxy"] = Cat("http://me:p%40ss@proxy.example.test:", kCompanyProxyPort);
  const ProcessOutput output =
      Run("curl -sS --noproxy '*' --cacert ca.pem https://api.example.test; env");
  EXPECT_THAT(output.out, HasSubstr(kHello));
  EXPECT_THAT(output.out, Not(HasSubstr("p%40ss")));
  EXPECT_THAT(internet->Seen(), HasSubstr("proxy CONNECT api.example.test:443"));
  EXPECT_THAT(internet->Seen(), HasSubstr("Basic bWU6cEBzcw=="));
  world.environment["https_proxy"] = "socks5://proxy.example.test:1080";
  EXPECT_EQ(Run("true").status, 125);
}

TEST_F(Allowlist, AWrongProxyPasswordIsNamedInTheDenials) {
  world.environment["https_proxy"] = world.environment["http_proxy"] =
      Cat("http://me:wrong@proxy.example.test:", kCompanyProxyPort);
  EXPECT_THAT(Run("curl -sS https://api.example.test; curl -sS http://api.example.test").out,
              HasSubstr("HTTP 407"));
  for (const char* port : {"443", "80"}) {
    const Json denial = AwaitDenial(Cat("proxy api.example.test:", port));
    EXPECT_THAT(denial["rule"], HasSubstr("password"));
    EXPECT_THAT(denial["fix"], HasSubstr("HTTPS_PROXY"));
  }
}

TEST_F(Allowlist, RegistriesComeFromTheUsersSettingsAndNeverTheProjects) {
  world.Setup("rm $(command -v npm)");  // the fixture's stand-in
  REQUIRE_PROGRAM("npm");
  world.Write("~/.npmrc", "registry=http://api.example.test:8080/\n");
  world.Write(".npmrc", "registry=http://other.example.test/\n");
  world.Write("bin/npm", "#!/bin/sh\necho 'registry = http://other.example.test/'\n", 0755);
  world.environment["PATH"].insert(0, world.Path("bin") + ":");
  const auto reaches = [&](const std::string& host) {
    const ProcessOutput output = world.Confined("curl -f " + host, {"--net=allowlist"});
    EXPECT_TRUE(Succeeded(output) || Exited(output, 22, "error: 403")) << output;
    return output.status == 0;
  };
  EXPECT_TRUE(reaches("api.example.test:8080"));
  EXPECT_FALSE(reaches("other.example.test"));
  world.Write("~/.npmrc", "@team:registry=http://git.example.test/\n");
  EXPECT_TRUE(reaches("git.example.test"));
  EXPECT_FALSE(reaches("api.example.test:8080"));
}

TEST_F(Allowlist, ARemoteThatASessionAddsOpensNothing) {
  world.Setup("git init -q && git remote add origin http://git.example.test/x.git");
  const Strings mode{"--net=allowlist"};
  EXPECT_TRUE(Succeeded(world.Confined(
      "curl -f git.example.test && git remote add new http://other.example.test/x.git", mode)));
  EXPECT_TRUE(Succeeded(world.Confined("curl -f git.example.test", mode)));
  EXPECT_TRUE(Exited(world.Confined("curl -f other.example.test", mode), 22, "error: 403"));
}

class AllowlistEverywhere : public EverySettingTest {};
IN_EVERY_SETTING(AllowlistEverywhere);

TEST_P(AllowlistEverywhere, CatchesAndBrokers) {
  if (!IsolateMachine()) GTEST_SKIP() << "needs root on Linux, for a network of its own";
  const Internet& internet = Internet::Reset();
  world.Write("~/ca.pem", internet.certificate());
  world.environment["SSL_CERT_FILE"] = world.Path("~/ca.pem");
  world.Setup(Cat("echo ", kRealKey, " | safehouse secret set k --env K --host api.example.test"));
  const ProcessOutput output = world.Confined(
      R"(curl -sS --noproxy '*' -H "Authorization: $K" https://{api,other}.example.test)",
      {"--net=allowlist", "--secret=k"});
  EXPECT_EQ(output.out, kHello) << output;
  EXPECT_THAT(internet.Seen(), HasSubstr(kRealKey));
}

}  // namespace
}  // namespace safehouse::test
