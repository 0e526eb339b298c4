#pragma once

#include "lib/base/arguments.h"
#include "lib/base/result.h"
#include "lib/base/unique_fd.h"
#include "safehouse/v1/inside.pb.h"

namespace safehouse {

// True in a session, which has its warden to talk to and no daemon.
bool IsInside();

// Fails if --session names another than this one.
Result<> CheckIsOwnSession(const Arguments& arguments);

// Fails with what the warden answers if it refuses.
Result<v1::InsideResponse> CallOwnWarden(const v1::InsideRequest& request);

// The two halves of that, for a request with more than one answer.
Result<UniqueFd> SendToOwnWarden(const v1::InsideRequest& request);
Result<v1::InsideResponse> ReceiveFromOwnWarden(int socket,
                                                std::vector<UniqueFd>* descriptors = nullptr);

// This session's latest denials, oldest first.
Result<std::vector<v1::Event>> OwnDenials(bool only_new);

}  // namespace safehouse
