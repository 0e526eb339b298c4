#pragma once

#include <string_view>

#include "lib/base/strings.h"
#include "safehouse/v1/events.pb.h"

namespace safehouse {

enum class NotificationKind { kFreedesktop, kAppleScript };

// A program that shows `request` with buttons, waits, and prints the name of the choice. It takes
// the notification down on SIGINT.
Strings NotificationCommand(NotificationKind kind, const v1::AccessRequest& request,
                            std::string_view home);

// A program that says that an answer has failed, and does not wait. `cause` is printable.
Strings NoticeCommand(NotificationKind kind, std::string_view cause);

}  // namespace safehouse
