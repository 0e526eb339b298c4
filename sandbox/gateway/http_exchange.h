#pragma once

#include "sandbox/gateway/session.h"
#include "sandbox/gateway/wire/http_message.h"

namespace safehouse::gateway {

// One request and its response, each passed on as it arrives.
class HttpExchange {
 public:
  enum class Outcome { kReusable, kFinished, kUpgraded, kFailed };

  // `request` has read its head, which is ready to be sent.
  HttpExchange(const Session& session, Stream& client, Stream& server, HttpReader& request,
               bool may_upgrade)
      : session_(session),
        client_(client),
        server_(server),
        request_(request),
        may_upgrade_(may_upgrade) {}

  Task<Outcome> Run();

  // After kFailed: what was wrong with the request's body, if that was the cause.
  const std::optional<Error>& request_error() const { return request_error_; }
  // After kFailed: what to tell the client, unless part of a response has already reached it.
  const std::optional<Error>& unanswered() const { return unanswered_; }

 private:
  Task<Result<>> Forward(HttpReader& message, Stream& from, Stream& to, Millis patience);
  Task<> SendRequest();
  Task<> ReturnResponse();

  const Session& session_;
  Stream& client_;
  Stream& server_;
  HttpReader& request_;
  bool may_upgrade_;
  bool request_sent_ = false;
  bool response_over_ = false;
  Outcome outcome_ = Outcome::kFailed;
  std::optional<Error> request_error_;
  std::optional<Error> unanswered_;
};

}  // namespace safehouse::gateway
