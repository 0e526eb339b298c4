#include <nlohmann/json.hpp>

#include "lib/base/quoting.h"
#include "lib/base/unix_socket.h"
#include "sandbox/brokers/github/scope.h"
#include "sandbox/brokers/remote/git_server.h"
#include "sandbox/brokers/remote/http_client.h"
#include "sandbox/gateway/wire/http_message.h"
#include "sandbox/guard/push_rules.h"
#include "sandbox/guard/remote_url.h"

// One request of the real gh's, which holds a placeholder and speaks plain HTTP to the stand-in.
namespace safehouse::broker {
namespace {

constexpr size_t kLargestCall = kMebibyte;
constexpr size_t kLongestShownCall = 1000;

struct GitHubApi {
  std::string host;    // as the remotes and gh's login have it
  std::string origin;  // with no slash at its end
  std::string rest_root;
  std::string graphql;
  Strings repositories{};
};

// The API that gh means by `named`, if one of the approved remotes is there.
Result<GitHubApi> FindApi(const v1::BrokerJob& job, const std::string& named) {
  std::optional<GitHubApi> api;
  for (const std::string& url : job.policy().remotes()) {
    const RemoteUrl remote = RemoteUrl::Parse(url).value_or(RemoteUrl());
    const bool is_hosted = named != remote.host;
    if (remote.host.empty() || named != GitHubApiHost(remote.host)) continue;
    const std::string port = remote.is_http && !remote.port.empty() ? ":" + remote.port : "";
    if (!api)
      api = {remote.host, Cat("https://", named, port), is_hosted ? "/" : "/api/v3/",
             is_hosted ? "/graphql" : "/api/graphql"};
    api->repositories.push_back(ToLower(remote.Repository().substr(remote.host.size() + 1)));
  }
  if (!api) return Fail(Cat(named.substr(0, 100), " has none of this project's approved remotes"));
  return *api;
}

Result<v1::GitHubCall> ReadCall(const v1::BrokerJob& job) {
  gateway::HttpReader reader(gateway::HttpReader::Kind::kRequest);
  std::string input;
  std::string framed;
  size_t received = 0;
  bool has_head = false;
  const auto take = [&](std::string_view bytes) -> Result<> {
    input += bytes;
    if ((received += bytes.size()) > kLargestCall) return Fail("the request is over 1 MiB");
    if (!has_head) has_head = TRY(reader.ReadHead(input));
    return has_head ? reader.ReadBody(input, framed) : Result<>();
  };
  Result<> taken;
  (void)ReadInPieces(kSessionSocket, [&](std::string_view bytes) {
    return (taken = take(bytes)) && !(has_head && reader.done());
  });
  TRY(taken);
  const gateway::HttpHead& head = reader.head();
  if (!has_head || !reader.done() || !head.target.starts_with('/') || Contains(head.target, '#'))
    return Fail("the request is malformed");
  if (head.Count("transfer-encoding") != 0)
    return Fail("a request's body must have a length; give gh a file, and no pipe");
  v1::GitHubCall call;
  call.set_method(head.method);
  call.set_host(ToLower(head.Value("host").substr(0, head.Value("host").find(':'))));
  call.set_target(head.target);
  call.set_body(framed);
  for (const std::string_view name :
       Split("accept graphql-features x-github-api-version time-zone", ' ')) {
    if (head.Count(name) != 0) call.add_headers(Cat(name, ": ", head.Value(name)));
  }
  const GitHubApi api = TRY(FindApi(job, call.host()));
  const bool is_graphql = head.target == api.graphql;
  if (!is_graphql && !head.target.starts_with(api.rest_root))
    return Fail("that is outside GitHub's API");
  JudgeGitHubCall(is_graphql ? "graphql" : head.target.substr(api.rest_root.size()),
                  api.repositories, call);
  return call;
}

class GitHubBroker {
 public:
  GitHubBroker(v1::GitHubCall call, GitHubApi api, bool has_lock)
      : call_(std::move(call)), api_(std::move(api)), has_lock_(has_lock) {}

  Result<HttpClient::Response> Run() {
    // gh would give these for any host at all.
    for (const char* name : {"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}) {
      if (GetVariable("GH_HOST") != api_.host) unsetenv(name);
    }
    const ProcessOutput token =
        TRY(CaptureProcess({{"gh", "auth", "token", "--hostname", api_.host}}));
    if (token.status != 0)
      return Fail(
          Cat("gh has no login for ", api_.host, "; run `gh auth login` outside the sandbox"));
    login_ = {Cat("Authorization: token ", Trim(token.out)), "Content-Type: application/json"};
    if (call_.why_ask().empty() && !TRY(AreNodesApproved()))
      call_.set_why_ask("an id in it belongs to none of this project's repositories");
    if (!call_.why_ask().empty()) TRY(Overrule(Refusal()));
    HttpClient::Request request{call_.method(), api_.origin + call_.target(), login_, call_.body()};
    request.headers.insert(request.headers.end(), call_.headers().begin(), call_.headers().end());
    HttpClient::Response response = TRY(client_.Send(request));
    v1::Event event;
    event.mutable_brokered()->set_method(call_.method());
    event.mutable_brokered()->set_host(call_.host() + ":443");
    event.mutable_brokered()->set_path(call_.target().substr(0, call_.target().find('?')));
    event.mutable_brokered()->set_status(static_cast<uint32_t>(response.status));
    TRY(PutOnRecord(event));
    // A run's log is kept on another server, which gets no token.
    if (call_.method() == "GET" && call_.target().ends_with("/logs") &&
        response.redirect.starts_with("https://"))
      return HttpClient(response.redirect).WithoutLogins().Send({"GET", response.redirect});
    // A repository's description holds a token that clones it.
    constexpr std::string_view kCloneToken = R"("temp_clone_token")";
    for (size_t at = 0; (at = response.body.find(kCloneToken, at)) != std::string::npos;) {
      const size_t open = response.body.find_first_not_of(": ", at += kCloneToken.size());
      if (open != std::string::npos && response.body[open] == '"')
        response.body.erase(open + 1, response.body.find('"', open + 1) - open - 1);
    }
    return response;
  }

 private:
  Result<bool> AreNodesApproved() {
    for (const std::string& id : call_.node_ids()) {
      const nlohmann::json body{
          {"query",
           "query Owner($id:ID!){node(id:$id){...on Repository{nameWithOwner}...on "
           "RepositoryNode{repository{nameWithOwner}}}}"},
          {"variables", {{"id", id}}}};
      const auto response =
          TRY(client_.Send({"POST", api_.origin + api_.graphql, login_, body.dump()}));
      const auto answer = nlohmann::json::parse(response.body, nullptr, /*allow_exceptions=*/false);
      const auto names_ours = [&](const char* place) {
        const nlohmann::json::json_pointer pointer(place);
        return answer.contains(pointer) && answer[pointer].is_string() &&
               Contains(api_.repositories, ToLower(answer[pointer].get<std::string>()));
      };
      if (!names_ours("/data/node/nameWithOwner") &&
          !names_ours("/data/node/repository/nameWithOwner"))
        return false;
    }
    return true;
  }

  v1::BrokerReport::Refusal Refusal() const {
    const std::string whole =
        Cat("call ", api_.host, ": ", call_.method(), " ", call_.target(), " ", call_.body());
    const bool is_too_long = whole.size() > kLongestShownCall && !call_.only_reads();
    // The API has many ways to move a branch.
    const bool is_locked = has_lock_ && !call_.only_reads();
    v1::BrokerReport::Refusal refusal;
    // The person must be able to read all that a yes would change.
    refusal.set_may_ask(!is_too_long && !is_locked);
    refusal.set_deed(whole.size() <= kLongestShownCall
                         ? std::string(Trim(whole))
                         : Cat(whole.substr(0, kLongestShownCall), "... ", StableDigest(whole)));
    refusal.set_rule(call_.why_ask() + (is_locked     ? ", and your team locks branches"
                                        : is_too_long ? ", and it is too long for a question"
                                                      : ""));
    return refusal;
  }

  v1::GitHubCall call_;
  const GitHubApi api_;
  const bool has_lock_;
  HttpClient client_{api_.origin};
  Strings login_;
};

Result<HttpClient::Response> AnswerCall(const v1::BrokerJob& job) {
  v1::GitHubCall call = TRY(ParseConfined<v1::GitHubCall>([&] { return ReadCall(job); }));
  // Again, so that no fault in the parser sends the token elsewhere.
  GitHubApi api = TRY(FindApi(job, call.host()));
  if (!call.target().starts_with('/')) return Fail("the request is malformed");
  return GitHubBroker(std::move(call), std::move(api), LocksBranches(job.policy())).Run();
}

}  // namespace

Result<> ServeGitHub(const v1::BrokerJob& job) {
  Result<HttpClient::Response> response = AnswerCall(job);
  if (!response) {
    const std::string& cause = response.error().cause;
    const nlohmann::json message{
        {"message", Printable(cause.starts_with("Safehouse") ? cause : "Safehouse: " + cause)}};
    response = HttpClient::Response{403, {"Content-Type: application/json"}, message.dump()};
  }
  std::string head =
      Cat("HTTP/1.1 ", response->status,
          " \r\nConnection: close\r\nContent-Length: ", response->body.size(), "\r\n");
  for (const std::string& header : response->headers) {
    if (Contains(Split("content-type link x-oauth-scopes x-github-enterprise-version", ' '),
                 ToLower(header.substr(0, header.find(':')))))
      head += header + "\r\n";
  }
  return WriteAll(kSessionSocket, Cat(head, "\r\n", response->body));
}

}  // namespace safehouse::broker
