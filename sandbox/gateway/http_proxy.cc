#include "sandbox/gateway/http_proxy.h"

#include "sandbox/gateway/dialer.h"
#include "sandbox/gateway/http_exchange.h"
#include "sandbox/gateway/io/relay.h"
#include "sandbox/gateway/wire/credentials.h"

namespace safehouse::gateway {
namespace {

int StatusOfBadRequest(const Error& error) {
  if (error.system_code == EACCES) return 403;
  if (error.system_code == ETIMEDOUT) return 408;
  return error.system_code == EMSGSIZE ? 431 : 400;
}

class HttpConnection {
 public:
  HttpConnection(Session& session, Stream& client, std::optional<Route> tunnel, StreamPtr server)
      : session_(session),
        client_(client),
        tunnel_(std::move(tunnel)),
        server_(std::move(server)),
        server_route_(tunnel_.value_or(Route{})) {}

  Task<std::optional<Endpoint>> Serve() {
    bool more = true;
    while (more) more = co_await ServeOne();
    co_return connect_target_;
  }

 private:
  bool IsAuthorized(HttpHead& request) const;
  Result<Route> Admit(HttpHead& request);
  Result<> AddCredentials(const Route& route, HttpHead& request);
  Task<Result<>> ReachServer(const Route& route);
  Task<> RefuseRequest(Error error);
  Task<bool> ServeOne();
  Task<bool> Exchange(HttpReader& request, bool may_upgrade);

  Session& session_;
  Stream& client_;
  std::optional<Route> tunnel_;
  StreamPtr server_;
  Route server_route_;
  std::optional<Endpoint> connect_target_;
};

bool HttpConnection::IsAuthorized(HttpHead& request) const {
  const v1::GatewayConfig& config = session_.config();
  if (tunnel_ || ExpandBaseUrl(request, config.token()) || config.own_namespace()) return true;
  const std::string login = DecodeBasic(request.Value("proxy-authorization")).value_or("");
  return IsSameSecret(login.substr(login.find(':') + 1), config.token());
}

Result<> HttpConnection::AddCredentials(const Route& route, HttpHead& request) {
  for (const v1::BrokeredSecret& secret : session_.config().secrets()) {
    const Result<> inserted = InsertSecret(secret, route, request);
    if (inserted) continue;
    return session_.Refuse(client_, "credential", route.endpoint.ToString(), inserted.error());
  }
  const v1::UpstreamProxy* upstream = UpstreamFor(session_, route.endpoint, true);
  if (route.tls || upstream == nullptr) return {};
  request.target =
      Cat("http://", route.endpoint.ToString(), request.target == "*" ? "" : request.target);
  if (!upstream->credentials().empty()) {
    request.headers.push_back({"Proxy-Authorization", EncodeBasic(upstream->credentials())});
  }
  return {};
}

Task<Result<>> HttpConnection::ReachServer(const Route& route) {
  if (!server_ || server_route_ != route || !server_->IsQuiet()) {
    auto dialled = co_await Dial(session_, client_, route.endpoint, !route.tls);
    if (!dialled) co_return Failure(dialled.error());
    server_ = std::move(*dialled);
    server_route_ = route;
  }
  if (!route.tls || server_->is_tls()) co_return Result<>();
  const Result<SSL*> tls = session_.roots().NewClient(route.endpoint.host);
  if (!tls) co_return Failure(tls.error());
  server_->SetDeadline(2 * session_.stall_limit());
  const Result<> secured = co_await server_->StartTls(*tls);
  if (secured) co_return secured;
  const Error error{
      Cat("no verified TLS connection to ", route.endpoint.ToString(), ": ", secured.error().cause),
      "if a company's own authority signs it, name that in [network] ca_file"};
  session_.Refuse(client_, "tunnel", route.endpoint.ToString(), error);
  co_return Failure(error);
}

Task<> HttpConnection::RefuseRequest(Error error) {
  session_.Refuse(client_, "request", tunnel_ ? tunnel_->endpoint.ToString() : "the proxy", error);
  co_await client_.SendFarewell(ErrorResponse(StatusOfBadRequest(error), error));
}

Task<bool> HttpConnection::ServeOne() {
  client_.SetDeadline(session_.idle_limit());
  if (client_.input.empty()) {
    const bool asked = co_await client_.Fill();
    if (!asked) co_return false;
  }
  client_.SetDeadline(session_.stall_limit());
  HttpReader request(HttpReader::Kind::kRequest);
  HttpHead& head = request.head();
  const Result<> received = co_await ReceiveHead(client_, request);
  if (!received) {
    if (received.error().system_code != EPIPE) co_await RefuseRequest(received.error());
    co_return false;
  }
  if (!IsAuthorized(head)) {
    // Not recorded: it may come from any process on the machine, and git always tries this first.
    const Error error{"this proxy serves one session", "use the address in $SAFEHOUSE_PROXY"};
    co_await client_.SendFarewell(ErrorResponse(407, error));
    co_return false;
  }
  const Result<Route> route = Admit(head);
  if (!route) co_await RefuseRequest(route.error());
  if (!route || connect_target_) co_return false;

  const bool may_upgrade = PrepareForwarding(head, request.keeps_alive());
  Result<> ready = co_await ReachServer(*route);
  if (ready) ready = AddCredentials(*route, head);
  if (ready) co_return co_await Exchange(request, may_upgrade);
  co_await SendFailure(client_, ready.error());
  co_return false;
}

Result<Route> HttpConnection::Admit(HttpHead& request) {
  if (tunnel_ || request.method != "CONNECT") return RouteRequest(request, tunnel_);
  const Endpoint target = TRY(ParseEndpoint(request.target));
  if (target.port == 0) return Fail("bad HTTP: CONNECT needs HOST:PORT");
  connect_target_ = target;
  return Route{target};
}

Task<bool> HttpConnection::Exchange(HttpReader& request, bool may_upgrade) {
  HttpExchange exchange(session_, client_, *server_, request, may_upgrade);
  const HttpExchange::Outcome outcome = co_await exchange.Run();
  if (outcome == HttpExchange::Outcome::kReusable) co_return true;
  const std::optional<Error> request_error = exchange.request_error();
  const std::optional<Error> unanswered = exchange.unanswered();
  if (outcome == HttpExchange::Outcome::kUpgraded) {
    co_await Relay(client_, *server_);
  } else if (outcome == HttpExchange::Outcome::kFinished) {
    server_.reset();
    co_await client_.SendFarewell("");
  } else if (!unanswered) {
    client_.ResetOnClose();
  } else if (request_error) {
    co_await RefuseRequest(*request_error);
  } else {
    co_await SendFailure(client_, *unanswered);
  }
  co_return false;
}

}  // namespace

Task<std::optional<Endpoint>> ServeProxyRequests(Session& session, Stream& client) {
  HttpConnection connection(session, client, std::nullopt, nullptr);
  co_return co_await connection.Serve();
}

Task<> ServeTunnelledRequests(Session& session, Stream& client, Route route, StreamPtr server) {
  HttpConnection connection(session, client, std::move(route), std::move(server));
  co_await connection.Serve();
}

Task<> SendFailure(Stream& client, Error error) {
  co_await client.SendFarewell(ErrorResponse(error.system_code == EACCES ? 403 : 502, error));
}

}  // namespace safehouse::gateway
