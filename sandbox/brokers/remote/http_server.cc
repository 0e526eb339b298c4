#include "lib/base/unix_socket.h"
#include "sandbox/brokers/remote/git_server.h"
#include "sandbox/brokers/remote/http_client.h"
#include "sandbox/guard/git_protocol.h"

namespace safehouse::broker {
namespace {

constexpr int kMostRedirects = 3;

// Git's "smart" HTTP, made to look to the session like one connection.
class HttpServer : public GitServer {
 public:
  explicit HttpServer(const v1::BrokerJob& job) : job_(job), url_(job.url()), client_(job.url()) {
    while (url_.ends_with('/')) url_.pop_back();
  }

  Result<> Fetch() override {
    service_ = "git-upload-pack";
    const std::string advertisement = TRY(Advertisement());
    // In older versions the client has to know that each request stands alone.
    if (!job_.request().speaks_version_2() || !advertisement.starts_with(Packet("version 2\n"))) {
      return Fail("a fetch over HTTPS needs version 2 of git's protocol at both ends",
                  "unset protocol.version, or use the remote's SSH address");
    }
    TRY(WriteAll(kSessionSocket, advertisement));
    const Sink relay = [](std::string_view bytes) {
      return WriteAll(kSessionSocket, bytes).has_value();
    };
    while (const Result<std::string> request = ReceiveBytes(kSessionSocket, kLargestGitMessage)) {
      if (*request == kFlushPacket) break;
      TRY(Post(*request, -1, relay));
    }
    return {};
  }

  Result<std::string> BeginPush() override {
    service_ = "git-receive-pack";
    return Advertisement();
  }

  Result<> FinishPush(const std::string& commands, int pack, const Sink& answer) override {
    if (commands == kFlushPacket) return {};
    // A pack cannot be sent twice, so any demand for a login has to come first.
    if (!has_login_) TRY(Post(std::string(kFlushPacket), -1, {}));
    return Post(commands, pack, answer);
  }

 private:
  Strings ProtocolHeaders() const {
    return service_ == "git-upload-pack" ? Strings{"Git-Protocol: version=2"} : Strings();
  }

  Result<std::string> Advertisement() {
    const std::string suffix = Cat("/info/refs?service=", service_);
    const std::string origin = url_.substr(0, url_.find('/', url_.find("//") + 2) + 1);
    HttpClient::Response response;
    for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
      response = TRY(Send({"GET", url_ + suffix, ProtocolHeaders()}));
      // The login goes to no other server.
      if (!response.redirect.starts_with(origin) || !response.redirect.ends_with(suffix)) break;
      url_ = response.redirect.substr(0, response.redirect.size() - suffix.size());
    }
    TRY(CheckStatus(response));
    std::string_view body = response.body;
    if (body.find("# service=") == 4) TRY(TakeLines(body));
    return std::string(body);
  }

  Result<> Post(const std::string& body, int rest, const Sink& sink) {
    Strings headers = ProtocolHeaders();
    headers.push_back(Cat("Content-Type: application/x-", service_, "-request"));
    headers.push_back(Cat("Accept: application/x-", service_, "-result"));
    const auto response = TRY(Send({"POST", Cat(url_, "/", service_), headers, body, rest, sink}));
    return CheckStatus(response);
  }

  static Result<> CheckStatus(const HttpClient::Response& response) {
    if (response.status == 200) return {};
    return Fail(Cat("the server answered with status ", response.status),
                "check that it works outside the sandbox, with your global git settings alone");
  }

  // What a credential helper prints is never shown to the session.
  Result<HttpClient::Response> Send(const HttpClient::Request& request) {
    Result<HttpClient::Response> response = client_.Send(request);
    if (!response || response->status != 401 || std::exchange(has_login_, true)) return response;
    const ProcessOutput filled =
        TRY(CaptureProcess({{"git", "credential", "fill"}},
                           {.input = Cat("url=", job_.url(), "\n"), .timeout_seconds = 300}));
    if (filled.status != 0) {
      return Fail("the server wants a login, and none of your credential helpers has one",
                  "fetch once outside the sandbox, with a helper that stores it");
    }
    std::map<std::string_view, std::string> login;
    for (const std::string_view line : SplitLines(filled.out))
      login[line.substr(0, line.find('='))] = line.substr(line.find('=') + 1);
    client_.LogIn(login["username"], login["password"]);
    response = client_.Send(request);
    if (response && response->status == 200)
      (void)CaptureProcess({{"git", "credential", "approve"}}, {.input = filled.out});
    return response;
  }

  const v1::BrokerJob& job_;
  std::string url_;
  HttpClient client_;
  std::string service_;
  bool has_login_ = false;
};

}  // namespace

Result<std::unique_ptr<GitServer>> ReachOverHttp(const v1::BrokerJob& job) {
  return std::make_unique<HttpServer>(job);
}

}  // namespace safehouse::broker
