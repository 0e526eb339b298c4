#include "sandbox/gateway/http_proxy.h"

#include "sandbox/gateway/dialer.h"
#include "sandbox/gateway/io/relay.h"
#include "sandbox/gateway/wire/credentials.h"

namespace safehouse::gateway {
namespace {

constexpr int kSwitchingProtocols = 101;
constexpr size_t kLongestRecorded = 500;
// A model may think for a long time before it answers. This only reclaims dead connections.
constexpr Millis kResponsePatience = std::chrono::hours(1);

int StatusOfBadRequest(const Error& error) {
  if (error.system_code == EACCES) return 403;
  if (error.system_code == ETIMEDOUT) return 408;
  return error.system_code == EMSGSIZE ? 431 : 400;
}

// Fails with ECONNRESET if `to` takes no more, and with EPIPE if `from` ends early.
Task<Result<>> Forward(HttpReader& message, Stream& from, Stream& to, Millis patience) {
  std::string head = message.head().Serialize();
  for (;;) {
    {
      std::string output = std::exchange(head, {});
      const Result<> parsed = message.ReadBody(from.input, output);
      if (!parsed) co_return parsed;
      from.SetDeadline(kResponsePatience);
      to.SetDeadline(kResponsePatience);
      const bool written = co_await to.Write(output);
      if (!written) co_return FailWithCode(ECONNRESET, "cannot pass the message on");
    }
    if (message.done()) co_return Result<>();
    from.SetDeadline(patience);
    const bool filled = co_await from.Fill();
    if (filled) continue;
    if (from.ended() && message.ends_at_close()) co_return Result<>();
    co_return FailWithCode(from.timed_out() ? ETIMEDOUT : EPIPE, "incomplete HTTP body");
  }
}

class HttpConnection {
 public:
  HttpConnection(Session& session, Stream& client, std::optional<Route> tunnel, StreamPtr server)
      : session_(session),
        client_(client),
        tunnel_(std::move(tunnel)),
        server_(std::move(server)),
        server_route_(tunnel_.value_or(Route{})) {}

  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;
  // A client that leaves cancels the exchange, but the server has had the request.
  ~HttpConnection() { RecordBrokered(0); }

  Task<std::optional<Endpoint>> Serve() {
    bool more = true;
    while (more) more = co_await ServeOne();
    co_return connect_target_;
  }

 private:
  enum class After { kNextRequest, kClose, kRelay };

  bool IsAuthorized(HttpHead& request) const;
  Result<Route> Admit(HttpHead& request);
  Result<> AddCredentials(const Route& route, HttpHead& request);
  Task<Result<>> ReachServer(const Route& route);
  Task<> RefuseRequest(Error error);
  Task<bool> ServeOne();
  Task<Error> SendRequest(HttpReader& request);
  Task<Result<After>> ReturnResponse(HttpReader& request, bool may_upgrade);
  Task<bool> Exchange(HttpReader& request, bool may_upgrade);
  void RecordBrokered(int status);

  Session& session_;
  Stream& client_;
  std::optional<Route> tunnel_;
  StreamPtr server_;
  Route server_route_;
  std::optional<Endpoint> connect_target_;
  std::optional<v1::BrokeredRequest> brokered_;  // until its status is known
  bool request_sent_ = false;
  bool response_begun_ = false;
};

void HttpConnection::RecordBrokered(int status) {
  if (!brokered_) return;
  brokered_->set_status(static_cast<uint32_t>(status));
  session_.Record(*std::exchange(brokered_, std::nullopt));
}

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
    if (EchoesHeaders(request)) {
      return session_.Refuse(
          client_, "request", route.endpoint.ToString(),
          {Cat(request.method, " would show the proxy's password"), "use another method"});
    }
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
  // No key is spent on a client that leaves while the server is still silent.
  client_.only_waits = route->tls;
  Result<> ready = co_await ReachServer(*route);
  client_.only_waits = false;
  if (ready) ready = AddCredentials(*route, head);
  if (ready && route->tls && session_.IsBrokered(route->endpoint)) {
    brokered_.emplace().set_method(head.method.substr(0, kLongestRecorded));
    brokered_->set_host(route->endpoint.ToString());
    // A query often holds a token.
    brokered_->set_path(head.target.substr(0, std::min(head.target.find('?'), kLongestRecorded)));
  }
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

// Ends only if the request is broken.
Task<Error> HttpConnection::SendRequest(HttpReader& request) {
  const Result<> sent = co_await Forward(request, client_, *server_, session_.idle_limit());
  request_sent_ = sent.has_value();
  // A server that stops reading may still have an answer to give.
  if (!sent && sent.error().system_code != ECONNRESET) co_return sent.error();
  client_.only_waits = true;
  co_await Sleep(kForever);
  co_return Error{};
}

Task<Result<HttpConnection::After>> HttpConnection::ReturnResponse(HttpReader& request,
                                                                   bool may_upgrade) {
  const auto kind = request.head().method == "HEAD" ? HttpReader::Kind::kResponseToHead
                                                    : HttpReader::Kind::kResponse;
  for (;; response_begun_ = false) {
    HttpReader response(kind);
    server_->SetDeadline(kResponsePatience);
    Result<> step = co_await ReceiveHead(*server_, response);
    const bool upgrades = response.head().status == kSwitchingProtocols;
    if (step && upgrades && !may_upgrade) step = Fail("it switched protocols unasked");
    if (!step) co_return Fail(Cat("no valid answer from the server: ", step.error().cause));
    if (response.head().status == kProxyWantsLogin && !server_route_.tls &&
        UpstreamFor(session_, server_route_.endpoint, true) != nullptr) {
      co_return session_.RefuseLogin(client_, server_route_.endpoint);
    }
    response_begun_ = true;
    if (upgrades || response.head().status / 100 != 1) RecordBrokered(response.head().status);
    step = co_await Forward(response, *server_, client_, kResponsePatience);
    if (!step) co_return Failure(step.error());
    if (upgrades) co_return After::kRelay;
    if (response.head().status / 100 == 1) continue;
    const bool reusable =
        request.keeps_alive() && response.keeps_alive() && !response.ends_at_close();
    co_return reusable ? After::kNextRequest : After::kClose;
  }
}

// Passes one request and its response on, each as it arrives. True if another may follow.
Task<bool> HttpConnection::Exchange(HttpReader& request, bool may_upgrade) {
  request_sent_ = response_begun_ = false;
  const auto first = co_await (SendRequest(request) || ReturnResponse(request, may_upgrade));
  client_.only_waits = false;
  const Error* broken = std::get_if<0>(&first);
  const Result<After> after = broken != nullptr ? Failure(*broken) : std::get<1>(first);
  if (request_sent_ && after == After::kNextRequest) co_return true;
  if (request_sent_ && after == After::kRelay) {
    co_await Relay(client_, *server_);
    co_return false;
  }
  server_.reset();
  if (after) {
    co_await client_.SendFarewell("");
  } else if (response_begun_) {
    client_.ResetOnClose();
  } else if (broken != nullptr && broken->system_code != EPIPE) {
    co_await RefuseRequest(*broken);
  } else {
    co_await SendFailure(client_, after.error());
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
