#pragma once

#include <functional>
#include <string>

#include "lib/base/process.h"
#include "safehouse/v1/broker.pb.h"

// A broker does one job for a session, outside it, with the user's own tools and keys.
namespace safehouse::broker {

inline constexpr int kSessionSocket = STDIN_FILENO;
inline constexpr int kWardenSocket = STDOUT_FILENO;

// A broker's `main`. What it writes to its standard error, the session sees.
int ServeJob(const std::function<Result<>(const v1::BrokerJob&)>& serve);

// These fail with what the session is to be told. The first may ask the person.
Result<> Overrule(const v1::BrokerReport::Refusal& refusal);
Result<> PutOnRecord(const v1::Event& event);

// Runs `parse` in a child that is confined as the gateway is, and has only the session's socket.
// Call it while this process has one thread.
Result<std::string> RunConfined(const std::function<Result<std::string>()>& parse);

template <typename Message>
Result<Message> ParseConfined(const std::function<Result<Message>()>& parse) {
  const auto serialize = [&]() -> Result<std::string> { return TRY(parse()).SerializeAsString(); };
  const std::string bytes = TRY(RunConfined(serialize));
  Message message;
  if (!message.ParseFromString(bytes)) return Fail("the parser's answer is malformed");
  return message;
}

// Returns its standard output. It has time to ask for a passphrase or a touch.
Result<std::string> RunUsersTool(Strings arguments, const std::string& input = {},
                                 const std::string& directory = {});

}  // namespace safehouse::broker
