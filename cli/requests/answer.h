#pragma once

#include <optional>
#include <string>

#include "lib/base/result.h"
#include "safehouse/v1/events.pb.h"

namespace safehouse {

struct Answered {
  v1::AccessRequest request;
  std::optional<std::string> saved_in;
};

// The waiting call goes on first, and the grant is saved after that.
Result<Answered> AnswerRequest(const std::string& id, v1::Choice choice);

// Shows each request as a desktop notification, until the daemon or the desktop goes.
Result<> FollowWithNotifications();

}  // namespace safehouse
