// Real programs that hold only a placeholder.
#include "sandbox/gateway/wire/credentials.h"
#include "tests/e2e/agents/mock/model.h"
#include "tests/e2e/network/online_world.h"

namespace safehouse::test {
namespace {

using ::testing::MatchesRegex;

class Broker : public OnlineWorld {
 protected:
  void SetUp() override {
    OnlineWorld::SetUp();
    if (IsSkipped()) return;
    world.Write("~/company.pem", internet->certificate());
    world.Write("~/.config/safehouse/policy.toml", "[network]\nca_file = '~/company.pem'\n");
    Set({});
  }

  void Set(Strings options, const std::string& value = kRealKey) const {
    options.insert(options.begin(),
                   {"secret", "set", "api", "--env=KEY", "--host=api.example.test"});
    ASSERT_TRUE(Succeeded(world.Safehouse(options, value)));
  }

  [[nodiscard]] ProcessOutput Run(const std::string& script, const char* mode = "allowlist") const {
    return world.Confined(
        Cat("get() { curl -sS -H \"Authorization: Bearer $KEY\" \"$@\"; }\n", script),
        {"--secret=api", "--net", mode});
  }

  size_t KeysSeen() const {
    const std::string seen = internet->Seen();
    size_t count = 0;
    for (size_t at = 0; (at = seen.find(kRealKey, at)) != std::string::npos; ++at) ++count;
    return count;
  }
};

TEST_F(Broker, CurlNodeAndStrictPythonTrustIt) {
  REQUIRE_PROGRAM("node");
  REQUIRE_PROGRAM("python3");
  const ProcessOutput output = Run(R"sh(set -e; url=https://api.example.test
      get $url; get --noproxy '*' $url
      node -e "fetch('$url', {headers: {authorization: '$KEY'}}).then(r => r.text())"
      python3 -c "import ssl, urllib.request as r
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
r.urlopen(r.Request('$url', headers={'Authorization': 'token $KEY'}), context=context)")sh");
  EXPECT_TRUE(Succeeded(output));
  EXPECT_EQ(KeysSeen(), 4);
  EXPECT_THAT(internet->Seen(), Not(HasSubstr("placeholder")));
}

TEST_F(Broker, EachRequestIsOnRecordWithoutItsQuery) {
  ASSERT_TRUE(Succeeded(Run("get -d body-text 'https://api.example.test/v1/items?key=in-query'")));
  ASSERT_TRUE(Eventually([&] { return world.Query({"sessions", "--running"}).empty(); }));
  const Json session = world.Query({"sessions", "show"}).at(0);
  EXPECT_EQ(session["secrets"], Json::array({"api"}));
  ASSERT_EQ(session["requests"].size(), 1);
  Json request = session["requests"][0];
  request.erase("time");
  EXPECT_EQ(request, Json({{"method", "POST"},
                           {"host", "api.example.test:443"},
                           {"path", "/v1/items"},
                           {"status", 200}}));
  EXPECT_THAT(world.Setup("safehouse audit export"), Not(HasSubstr(kRealKey)));
}

TEST_F(Broker, GitAsksWithoutCredentialsAndThenWithBasic) {
  ServeRepository([](const gateway::HttpHead& request) {
    return gateway::DecodeBasic(request.Value("authorization")).value_or("").ends_with(kRealKey);
  });
  const std::string clone =
      "git clone -q https://api.example.test/repo.git $(mktemp -d) && echo ok";
  EXPECT_TRUE(Exited(world.Confined("export GIT_SSL_CAINFO=ca.pem; " + clone), 128,
                     "could not read Username"));
  for (const char* mode : {"allowlist", "open"}) {
    const ProcessOutput output = Run(clone, mode);
    EXPECT_EQ(output.out, "ok\n") << output;
  }
}

TEST_F(Broker, ThePlaceholderIsReplacedNowhereElse) {
  Set({"--host=imposter.example.test"});
  const ProcessOutput output = Run(R"sh(
      curl -sS -H "X-Note: $KEY" -d "$KEY" "https://api.example.test/echo?$KEY" | grep -c $KEY
      curl -sSL --location-trusted -H "X-Key: $KEY" https://api.example.test/redirect
      get https://other.example.test http://api.example.test
      for request in "-H Host:other.example.test https://api.example.test" \
          https://imposter.example.test "-X TRACE https://api.example.test" \
          "--connect-to ::api.example.test: https://other.example.test"; do
        get -o /dev/null -w '%{http_code} ' $request
      done)sh",
                                   "open");
  EXPECT_EQ(output.out,
            "1\nhello from other.example.test\nhello from other.example.test\n"
            "hello from api.example.test\n403 502 403 000 ")
      << output;
  EXPECT_EQ(KeysSeen(), 0);
  EXPECT_THAT(AwaitDenial("tunnel imposter")["rule"], HasSubstr("hostname mismatch"));
}

TEST_F(Broker, AServerThatNobodyVouchesForGetsNothing) {
  world.Write("~/.config/safehouse/policy.toml", "");
  EXPECT_THAT(Run("get https://api.example.test").out, HasSubstr("[network] ca_file"));
  EXPECT_THAT(internet->Seen(), Not(HasSubstr("GET")));
}

TEST_F(Broker, MethodsPathsAndTheBaseUrl) {
  Set({"--method=GET", "--path=/v1", "--base-url-env=BASE"});
  const ProcessOutput output = Run(
      "get -w '%{http_code} ' -o /dev/null $BASE/v1/x -o /dev/null $BASE/v2; get -d x $BASE/v1");
  EXPECT_THAT(output.out, HasSubstr("200 403 safehouse: the secret api is not for POST /v1"));
  EXPECT_EQ(KeysSeen(), 1);
  AwaitDenial("credential api.example.test:443");
}

TEST_F(Broker, StreamsUploadsAndWebSocketsAreNotBuffered) {
  REQUIRE_PROGRAM("python3");
  world.Write("streams.py", R"(import os, socket, ssl
def converse(*steps):
    peer = ssl.create_default_context().wrap_socket(
        socket.create_connection(("api.example.test", 443), 60), server_hostname="api.example.test")
    for sent, awaited in steps:
        peer.sendall(sent.encode())
        got = b""
        while awaited not in got:
            got += peer.recv(999) or exit(f"no {awaited} in {got}")
head = f" HTTP/1.1\r\nAuthorization: {os.environ['KEY']}\r\n"
converse((f"GET /stream{head}\r\n", b"first"))
converse((f"PUT /first-bytes{head}Content-Length: 9999999999\r\n\r\nstart", b"hello"))
converse((f"GET /socket{head}Upgrade: websocket\r\nConnection: Upgrade\r\n\r\n", b"101"),
         ("one", b"one"), ("two", b"two"))
)");
  EXPECT_TRUE(Succeeded(Run(R"(set -e; python3 streams.py; head -c 20000000 /dev/urandom >big
      get --data-binary @big https://api.example.test/echo | cmp - big)")));
  EXPECT_EQ(KeysSeen(), 4);
}

TEST_F(Broker, TheValueIsNowhereThatASessionOrAReportShows) {
  world.environment["COPY"] = Cat("x", kRealKey);
  const std::string session = StartSession(R"(
      curl -H "Authorization: $KEY" https://api.example.test; echo $KEY $COPY >placeholder
      { env; cat /proc/*/{environ,cmdline} $SSL_CERT_FILE ~/.local/state/safehouse/secrets/api
        grep -r '' ${SAFEHOUSE_DENIALS%/*}; } >found; echo >searched; await end)",
                                           {"--secret=api", "--env", "--add-dirs-ro=~"});
  AwaitFile("searched");
  EXPECT_EQ(KeysSeen(), 1);
  EXPECT_THAT(world.Read("placeholder"),
              MatchesRegex("(x?sk-ant-api03-[0-9a-f]{24}safehouseplaceholder\\s){2}"));
  world.environment.erase("COPY");
  const std::string visible =
      world.Read("found") + world.Setup(Cat("safehouse audit export; safehouse sessions show ",
                                            session, " --json; safehouse profile --secret api"));
  EXPECT_THAT(visible, HasSubstr("BEGIN CERTIFICATE"));
  EXPECT_EQ(visible.find(kRealKey), std::string::npos);
  EXPECT_EQ(visible.find("PRIVATE KEY"), std::string::npos);
  EXPECT_EQ(world.Setup("cd ~; grep -rlF -D skip REAL0123 . | xargs -n1 basename"), "api\n");
}

TEST_F(Broker, OneSessionCannotUseAnothersProxyOrPlaceholder) {
  StartSession("echo \"THEIRS=$KEY PORT=${ALL_PROXY##*:}\" >first; await end", {"--secret=api"});
  AwaitFile("first");
  const ProcessOutput output = Run(R"(. ./first; KEY=$THEIRS; get https://api.example.test
      get -k -x 127.0.0.1:$PORT https://api.example.test
      get -k -x ${ALL_PROXY%:*}:$PORT https://api.example.test)",
                                   "open");
  EXPECT_EQ(output.out, "hello from api.example.test\n");
  EXPECT_THAT(output.err, MatchesRegex(".*407.*407.*"));
  EXPECT_EQ(KeysSeen(), 0);
}

TEST_F(Broker, AValueFromACommandOrNoRunAtAll) {
  world.Write("~/bin/vault", Cat("#!/bin/sh\nprintf '\\357\\273\\277", kRealKey, "\\r\\n\\n'\n"),
              0755);
  world.Write("bin/vault", "#!/bin/sh\ntouch ~/escaped\n", 0755);
  world.environment["PATH"].insert(0, Cat(world.Path("bin"), ":", world.Path("~/bin"), ":"));
  Set({"--command=vault"});
  EXPECT_TRUE(Succeeded(Run("get https://api.example.test")));
  EXPECT_THAT(internet->Seen(), HasSubstr(Cat("Bearer ", kRealKey, "\r\n")));
  EXPECT_FALSE(world.Exists("~/escaped"));
  Set({"--command=echo locked >&2; false"});
  EXPECT_THAT(Run("touch ran").err, HasSubstr("exited with 1: locked"));
  EXPECT_EQ(Run("touch ran", "off").status, 125);
  EXPECT_EQ(world.Confined("touch ran", {"--secret=missing"}).status, 125);
  EXPECT_FALSE(world.Exists("ran"));
}

TEST_F(Broker, TheKeyringAloneRevealsNothing) {
  for (const char* program : {"secret-tool", "gnome-keyring-daemon", "dbus-run-session"}) {
    REQUIRE_PROGRAM(program);
  }
  world.Write("with-keyring.sh", R"(set -e
      echo -n password | gnome-keyring-daemon --foreground --unlock --components=secrets >&2 &
      trap "kill $!" EXIT
      until dbus-send --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames |
          grep -q freedesktop.secrets; do sleep 0.05; done
      safehouse secret set api --env KEY --host api.example.test
      safehouse run --secret api -- sh -c 'curl -sS -H "Authorization: $KEY" https://api.example.test'
      secret-tool search service safehouse; cat ~/.local/state/safehouse/secrets/api
      safehouse secret remove api; secret-tool search service safehouse | wc -l)");
  const ProcessOutput output = world.Host("dbus-run-session bash with-keyring.sh", kRealKey);
  EXPECT_THAT(output.out, HasSubstr("Saved api in the keyring")) << output;
  EXPECT_THAT(output.out, ::testing::EndsWith("\n0\n"));
  EXPECT_THAT(output.out, HasSubstr("secret = "));
  EXPECT_THAT(output.out, Not(::testing::AnyOf(HasSubstr(kRealKey), HasSubstr(ToHex(kRealKey)))));
  EXPECT_EQ(KeysSeen(), 1);
}

// The test's own DNS gives the provider's name to the mock.
TEST_F(Broker, ClaudeCodeTakesATurnHoldingOnlyAPlaceholder) {
  const std::string installed = BuildPath("agents/claude");
  if (FileType(installed + "/installed") == 0) GTEST_SKIP() << "run ./dev agents to install it";
  const MockModel model(
      "echo key=$ANTHROPIC_API_KEY; curl -s other.example.test; echo $((6*7)) >answer");
  internet->SetFallback([&](const gateway::HttpHead& request, const std::string& body) {
    if (request.Value("x-api-key") != kRealKey) return HttpAnswer("401 Unauthorized", "{}");
    Peer peer = Peer::Dial("127.0.0.1", model.port());
    peer.Send(request.Serialize() + body);
    return peer.UntilClosed();
  });
  ASSERT_TRUE(Succeeded(world.Safehouse({"secret", "set", "anthropic"}, kRealKey)));
  // Mounted, since the test account may be unable to enter the build tree.
  const std::string tools = world.Path("~/tools");
  world.Setup("mkdir ~/tools");
  ASSERT_TRUE(Succeeded(Must(CaptureProcess({{"mount", "-o", "bind,ro", installed, tools}}))));
  const ProcessOutput output = world.Safehouse({"run", "--net=allowlist", "--secret=anthropic",
                                                "--", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
                                                tools + "/node_modules/.bin/claude", "-p", "go",
                                                "--dangerously-skip-permissions"});
  EXPECT_TRUE(Succeeded(Must(CaptureProcess({{"umount", "--lazy", tools}}))));
  internet->SetFallback(nullptr);
  EXPECT_THAT(output.out, HasSubstr(MockModel::kFinalAnswer)) << output;
  EXPECT_EQ(world.Read("answer"), "42\n");
  EXPECT_TRUE(model.WasSent("safehouseplaceholder"));
  EXPECT_TRUE(model.WasSent("other.example.test:80 is blocked"));
  EXPECT_FALSE(model.WasSent(kRealKey));
}

TEST_F(Broker, MethodsAndPathsAreBoundInPairsAndADenyWins) {
  Set({"--allow=GET /@acme", "--allow=/repos/*/issues", "--deny=DELETE",
       "--deny=POST /repos/*/issues/lock"});
  const auto sends = [&](const std::string& request) {
    return Cat("get --path-as-is -X ", request.substr(0, request.find(' ')),
               " https://api.example.test", request.substr(request.find(' ') + 1), "\n");
  };
  const Strings allowed{"GET /@acme%2flib", "GET /@acme/lib", "POST /repos/a/issues/1"};
  EXPECT_TRUE(Succeeded(Run(Join(Mapped(allowed, sends), ""))));
  EXPECT_EQ(KeysSeen(), 3);
  const Strings refused{"PUT /@acme%2flib",
                        "GET /@acme-x",
                        "GET /@acme%2f..%2fother",
                        "GET /repos/a%2fb/issues",
                        "DELETE /repos/a/issues/1",
                        "POST /repos/a/issues/lock",
                        "POST /repos/a/issues/%6cOck",
                        "POST /repos/a/issues//lock",
                        "POST /repos/a/issues/./lock",
                        "POST /repos/a/issues?_method=DELETE"};
  const std::string answers = Run(Join(Mapped(refused, sends), "")).out;
  EXPECT_EQ(KeysSeen(), 3);
  EXPECT_THAT(answers, HasSubstr("the secret api is not for DELETE /repos/a/issues/1"));
  Set({"--deny=/projects/*/variables"});
  std::ignore = Run(sends("GET /projects/g%2Fp/%76ariables") + sends("GET /projects/g%2Fp/issues"));
  EXPECT_EQ(KeysSeen(), 4);
  EXPECT_THAT(world.Read(world.state + "/secrets/api"),
              ::testing::StartsWith("safehouse-secret 2\n"));
  EXPECT_TRUE(
      Exited(world.Host("echo v | safehouse secret set p --env P --host p.example --path /a"), 0,
             "DELETE too"));
}

TEST_F(Broker, AProgramThatSpeaksOnlyHttp2IsToldSo) {
  for (const char* client : {"printf 'PRI * HTTP/2.0\\r\\n\\r\\n' | openssl s_client -quiet",
                             "openssl s_client -alpn h2 </dev/null"}) {
    std::ignore = Run(Cat(client, " -connect api.example.test:443"));
    ASSERT_TRUE(Eventually([&] { return world.Query({"sessions", "--running"}).empty(); }));
    EXPECT_THAT(world.Setup("safehouse denials --session last"),
                ::testing::AllOf(HasSubstr("as gRPC does"), HasSubstr("REST transport")));
  }
}

}  // namespace
}  // namespace safehouse::test
