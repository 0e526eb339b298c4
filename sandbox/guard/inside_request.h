#pragma once

#include <string_view>

#include "lib/base/result.h"
#include "safehouse/v1/inside.pb.h"

// The one reader of what a session says to its warden.
namespace safehouse {

inline constexpr size_t kMaxInsideRequestBytes = size_t{1} << 20;
inline constexpr size_t kMaxReasonBytes = 300;
inline constexpr size_t kMaxUrlBytes = 4096;

// The result has exactly one action, whose fields are within their limits.
Result<v1::InsideRequest> ReadInsideRequest(std::string_view bytes);

bool IsLoopbackUrl(std::string_view url);

// True for a page at which the agent called `module` has its user log in, and which sends the
// browser on only to this machine or to the agent's makers.
bool IsLoginPage(std::string_view module, std::string_view url);

}  // namespace safehouse
