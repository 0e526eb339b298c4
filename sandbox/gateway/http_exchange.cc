#include "sandbox/gateway/http_exchange.h"

#include "sandbox/gateway/dialer.h"

namespace safehouse::gateway {
namespace {

constexpr int kSwitchingProtocols = 101;
// A model may think for a long time before it answers. This only reclaims dead connections.
constexpr Millis kResponsePatience = std::chrono::hours(1);

}  // namespace

// Fails with ECONNRESET if `to` takes no more, and with EPIPE if `from` ends early.
Task<Result<>> HttpExchange::Forward(HttpReader& message, Stream& from, Stream& to,
                                     Millis patience) {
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

Task<> HttpExchange::SendRequest() {
  const Result<> sent = co_await Forward(request_, client_, server_, session_.idle_limit());
  request_sent_ = sent.has_value();
  // A server that stops reading may still have an answer to give.
  if (sent || response_over_ || sent.error().system_code == ECONNRESET) co_return;
  if (sent.error().system_code != EPIPE) request_error_ = sent.error();
  server_.Abandon();
}

Task<> HttpExchange::ReturnResponse() {
  const auto kind = request_.head().method == "HEAD" ? HttpReader::Kind::kResponseToHead
                                                     : HttpReader::Kind::kResponse;
  for (bool interim = true; interim;) {
    HttpReader response(kind);
    server_.SetDeadline(kResponsePatience);
    Result<> step = co_await ReceiveHead(server_, response);
    const int status = response.head().status;
    const bool upgrades = status == kSwitchingProtocols;
    if (step && upgrades && !may_upgrade_) step = Fail("it switched protocols unasked");
    if (!step) {
      unanswered_ = Error{Cat("no valid answer from the server: ", step.error().cause), ""};
      break;
    }
    step = co_await Forward(response, server_, client_, kResponsePatience);
    if (!step) break;
    interim = status / 100 == 1 && !upgrades;
    if (interim) continue;
    const bool reusable =
        request_.keeps_alive() && response.keeps_alive() && !response.ends_at_close();
    outcome_ = upgrades ? Outcome::kUpgraded : (reusable ? Outcome::kReusable : Outcome::kFinished);
  }
  response_over_ = true;
  if (request_sent_) co_return;
  server_.Abandon();
  client_.Interrupt();
}

Task<HttpExchange::Outcome> HttpExchange::Run() {
  co_await Both(SendRequest(), ReturnResponse());
  co_return request_sent_ || outcome_ == Outcome::kFailed ? outcome_ : Outcome::kFinished;
}

}  // namespace safehouse::gateway
