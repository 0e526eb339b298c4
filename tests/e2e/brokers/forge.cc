#include "tests/e2e/brokers/forge.h"

#include "lib/base/paths.h"

namespace safehouse::test {
namespace {

// Both bodies of a chunked request end up framed anew, so this takes the frames off.
std::string Unchunked(const gateway::HttpHead& request, std::string_view body) {
  if (request.Count("transfer-encoding") == 0) return std::string(body);
  std::string bytes;
  while (const size_t size = std::stoul(std::string(body.substr(0, 16)), nullptr, 16)) {
    body.remove_prefix(body.find('\n') + 1);
    bytes += body.substr(0, size);
    body.remove_prefix(size + 2);
  }
  return bytes;
}

}  // namespace

void Forge::SetUp() {
  OnlineWorld::SetUp();
  if (IsSkipped()) return;
  REQUIRE_PROGRAM("sshd");
  world.Setup(Cat("token=", kForgeToken, R"(
      mv ca.pem ~/ca.pem; mkdir -p ~/.ssh ~/../forge/lfs; cd ~/../forge
      for key in host ~/.ssh/id_work; do ssh-keygen -q -t ed25519 -N '' -f $key; done
      echo git.example.test $(cat host.pub) > ~/.ssh/known_hosts
      printf 'Host forge\n HostName git.example.test\n IdentityFile ~/.ssh/id_work\n' > ~/.ssh/config
      echo "https://me:$token@git.example.test" > ~/.git-credentials
      git config --global credential.helper store; git config --global http.sslCAInfo ~/ca.pem
      git init -q -b main seed; git -C seed commit -q --allow-empty -m First
      git -C seed commit -q --allow-empty -m Second; git -C seed branch shared
      for name in app lib other; do git clone -q --bare seed corp/$name.git; done)"));
  const ProcessSpec sshd =
      world.Spec({"/usr/sbin/sshd", "-i", "-f/dev/null", "-h", world.root + "/forge/host",
                  "-oStrictModes=no", "-oKexAlgorithms=curve25519-sha256",
                  "-oAcceptEnv=GIT_PROTOCOL", Cat("-oSetEnv=PATH=/usr/bin:", world.root, "/forge"),
                  "-oAuthorizedKeysFile=" + world.Path("~/.ssh/id_work.pub")});
  // One listener serves every test of this process.
  static ProcessSpec latest_sshd;
  if (std::exchange(latest_sshd, sshd).arguments.empty()) {
    internet->Serve(kServerAddress, 22, [](Peer& client) {
      ProcessSpec spec = latest_sshd;
      spec.descriptors = {client.fd(), client.fd()};
      WaitForExit(Must(StartProcess(spec)));
    });
  }
  internet->SetFallback([this](const auto& request, const auto& body) {
    return AnswerWeb(request, Unchunked(request, body));
  });
}

void Forge::Clone(std::string_view transport) {
  url = transport == "ssh" ? Cat("forge:", world.root, "/forge/corp/app.git")
                           : "https://git.example.test/corp/app.git";
  world.Setup(Cat("git clone -q ", url, " ."));
}

std::vector<Json> Forge::Records(std::string_view kind) const {
  EXPECT_TRUE(Eventually([&] { return world.Query({"sessions", "--running"}).empty(); }));
  std::vector<Json> records = world.Query({"audit", "export"});
  EXPECT_THAT(Json(records).dump(), Not(HasSubstr(kForgeToken)));
  std::erase_if(records, [&](const Json& record) { return record["kind"] != kind; });
  return records;
}

std::string Forge::AnswerWeb(const gateway::HttpHead& request, const std::string& body) const {
  // "me:" and the token, in base64.
  const bool is_user = request.Value("authorization") == Cat("token ", kForgeToken) ||
                       request.Value("authorization") ==
                           "Basic bWU6Z2hwX1JFQUxmb3JnZTAxMjM0NTY3ODlhYmNkZWZnaGlqa2xtbm9wcQ==";
  if (!is_user) return HttpAnswer("401 Who", "", "WWW-Authenticate: Basic realm=git\r\n");
  if (request.target.starts_with("/api/"))
    return HttpAnswer("200 OK", api(request, body), "Content-Type: application/json\r\n");
  if (request.target.find("/info/lfs/") != std::string::npos) return AnswerLfs(request, body);
  const size_t query = std::min(request.target.find('?'), request.target.size());
  const std::string answer =
      Must(CaptureProcess(
               world.Spec(
                   {"env", "GIT_PROJECT_ROOT=" + world.root + "/forge", "GIT_HTTP_EXPORT_ALL=1",
                    "REMOTE_USER=me", "PATH_INFO=" + request.target.substr(0, query),
                    "QUERY_STRING=" +
                        request.target.substr(std::min(query + 1, request.target.size())),
                    "REQUEST_METHOD=" + request.method,
                    Cat("CONTENT_TYPE=", request.Value("content-type")),
                    Cat("GIT_PROTOCOL=", request.Value("git-protocol")), "git", "http-backend"}),
               {.input = body}))
          .out;
  const size_t head = answer.find("\r\n\r\n");
  return HttpAnswer(answer.starts_with("Status: 4") ? "404 No" : "200 OK", answer.substr(head + 4),
                    answer.substr(0, head + 2));
}

std::string Forge::AnswerLfs(const gateway::HttpHead& request, const std::string& body) const {
  const std::string stored = Cat(world.root, "/forge/lfs/", BaseName(request.target));
  if (request.method == "PUT") world.Write(stored, body);
  if (request.method != "POST")
    return HttpAnswer("200 OK", request.method == "GET" ? world.Read(stored) : "");
  if (!request.target.ends_with("/batch")) return HttpAnswer("404 No", "");
  Json batch = Json::parse(body);
  for (Json& object : batch["objects"]) {
    object["actions"][batch["operation"].get<std::string>()]["href"] =
        Cat("https://git.example.test/corp/app.git/info/lfs/", object["oid"].get<std::string>());
  }
  return HttpAnswer("200 OK", batch.dump(), "Content-Type: application/vnd.git-lfs+json\r\n");
}

}  // namespace safehouse::test
