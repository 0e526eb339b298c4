#pragma once

#include <google/protobuf/message_lite.h>

#include <string_view>

#include "lib/base/result.h"

// safehouse-policy fetches and posts, which keeps libcurl out of the daemon. It takes a verb as its
// argument and a message on standard input, and prints a message; with status 1, a v1::Notice.
namespace safehouse {

inline constexpr std::string_view kPolicyHelperName = "safehouse-policy";

Result<> CallPolicyHelperInto(std::string_view verb, const google::protobuf::MessageLite& request,
                              google::protobuf::MessageLite& response, int timeout_seconds);

template <typename Response>
Result<Response> CallPolicyHelper(std::string_view verb,
                                  const google::protobuf::MessageLite& request,
                                  int timeout_seconds = 120) {
  Response response;
  TRY(CallPolicyHelperInto(verb, request, response, timeout_seconds));
  return response;
}

}  // namespace safehouse
