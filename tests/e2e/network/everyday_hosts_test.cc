// What ordinary work reaches under an allowlist without a rule of its own.
#include "tests/e2e/agents/mock/model.h"
#include "tests/e2e/network/online_world.h"

namespace safehouse::test {
namespace {

using EverydayHosts = OnlineWorld;

TEST_F(EverydayHosts, AProgramCallsItsOwnServerAndNotTheHosts) {
  REQUIRE_PROGRAM("python3");
  world.Write("call.py", R"(import http.server, threading, urllib.request
server = http.server.HTTPServer(("0.0.0.0", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(urllib.request.urlopen(f"http://0.0.0.0:{server.server_port}/call.py").status))");
  const ProcessOutput output = world.Confined("python3 call.py", {"--net=allowlist"});
  EXPECT_EQ(output.out, "200\n") << output;

  const std::string to_host = Cat("curl -sS http://0.0.0.0:", kMachineServicePort);
  ASSERT_TRUE(Succeeded(world.Host(to_host)));
  EXPECT_TRUE(RefusedOnRecord(world, world.Confined(to_host, {"--net=allowlist"}), "connect",
                              Cat("localhost:", kMachineServicePort)));
}

TEST_F(EverydayHosts, TheProviderThatAVariableNamesIsAllowed) {
  const std::string fetch = "curl -fsS http://api.example.test";
  const Strings claude{"--net=allowlist", "--enable=claude-code"};
  world.environment["OTHER_BASE_URL"] = "http://api.example.test/v1";
  world.environment["ANTHROPIC_BASE_URL"] = "http://localhost:5432";
  EXPECT_TRUE(Exited(world.Confined(fetch, claude), 22, "403"));
  EXPECT_TRUE(RefusedOnRecord(world, world.Confined("curl localhost:5432", claude), "connect",
                              "localhost:5432"));
  world.environment["ANTHROPIC_BASE_URL"] = "http://api.example.test/v1";
  EXPECT_EQ(world.Confined(fetch, claude).out, "hello from api.example.test\n");
}

TEST_F(EverydayHosts, OnlyAnAgentsOwnRequestAtStartUpIsRoutine) {
  world.Setup("cp $(command -v curl) claude");
  const auto is_listed = [&](const std::string& program, const std::string& requests) {
    // The last refusal shows that those before it have been recorded.
    EXPECT_THAT(world
                    .Confined(Cat(program, " -s ", requests, "; curl -s last.example.test"),
                              {"--net=allowlist"})
                    .out,
                HasSubstr("raw.githubusercontent.com:80 is blocked"));
    std::string listed;
    EXPECT_TRUE(Eventually([&] {
      listed = world.Safehouse({"denials", "--session", "last"}).out;
      return listed.find("last.example.test") != std::string::npos;
    }));
    return listed.find("raw.githubusercontent.com") != std::string::npos;
  };
  const std::string once = "raw.githubusercontent.com ";
  EXPECT_FALSE(is_listed("./claude", once));
  EXPECT_TRUE(is_listed("./claude", once + once));
  EXPECT_TRUE(is_listed("curl", once));
}

// The test's own DNS gives the provider's name to the mock.
TEST_F(EverydayHosts, CodexTakesATurnHoldingOnlyAPlaceholder) {
  const std::string installed = BuildPath("agents/codex");
  if (FileType(installed + "/installed") == 0) GTEST_SKIP() << "run ./dev agents to install it";
  const MockModel model("echo $OPENAI_API_KEY >>seen");
  internet->SetFallback([&](const gateway::HttpHead& request, const std::string& body) {
    if (!request.Value("authorization").ends_with(kRealKey)) return HttpAnswer("401 Who", "{}");
    Peer peer = Peer::Dial("127.0.0.1", model.port());
    peer.Send(request.Serialize() + body);
    return peer.UntilClosed();
  });
  world.Write("~/company.pem", internet->certificate());
  world.Write("~/.config/safehouse/policy.toml", "network.ca_file = '~/company.pem'");
  world.Write("~/.codex/config.toml",
              Cat("model = 'mock'\nprojects.'", world.project, "'.trust_level = 'trusted'"));
  ASSERT_TRUE(Succeeded(world.Safehouse({"secret", "set", "openai"}, kRealKey)));
  // Mounted, since the test account may be unable to enter the build tree.
  const std::string tools = world.Path("~/tools");
  world.Setup("mkdir ~/tools; git init -q");
  ASSERT_TRUE(Succeeded(Must(CaptureProcess({{"mount", "-o", "bind,ro", installed, tools}}))));
  const ProcessOutput output = world.Host(R"sh(
      codex="safehouse run --net allowlist --secret openai -- $HOME/tools/node_modules/.bin/codex"
      timeout 60 $codex exec go
      tmux() { command tmux -S ~/tmux "$@"; }
      tmux new-session -d "timeout 60 $codex go"
      while tmux has-session && ! tmux capture-pane -p | grep -o 'All done here.'; do sleep 0.1; done
      tmux kill-server)sh");
  EXPECT_TRUE(Succeeded(Must(CaptureProcess({{"umount", "--lazy", tools}}))));
  internet->SetFallback(nullptr);
  EXPECT_EQ(output.out, "All done here.\nAll done here.\n") << output;
  EXPECT_THAT(world.Read("seen"), ::testing::MatchesRegex("(sk-\\S+safehouseplaceholder\n){2}"));
}

}  // namespace
}  // namespace safehouse::test
