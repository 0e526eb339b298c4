#pragma once

#include <optional>

#include "safehouse/v1/inside.pb.h"
#include "sandbox/warden/backend.h"

// Words the question that a refusal or a program's `ask` leads to.
namespace safehouse {

// Nothing for what must never be asked about unprompted: a routine probe, a sensitive path, and
// whatever some rule denies. People approve most prompts unread.
std::optional<v1::AccessRequest> ProposeForFile(const Backend& backend, const Session& session,
                                                const v1::Denial& denial);
std::optional<v1::AccessRequest> ProposeForHost(const v1::Policy& policy, const v1::Denial& denial);

// Nothing if the session has it already. Fails if no answer could grant it.
Result<std::optional<v1::AccessRequest>> ProposeAsAsked(Backend& backend, const Session& session,
                                                        const v1::InsideRequest::Ask& ask);

// It offers every choice. `actor` may have no pid.
v1::AccessRequest MakeRequest(v1::AccessRequest::Kind kind, const std::string& target,
                              const Actor& actor);

// The session's command, for a request that comes through a program of our own.
Actor CommandOf(const Session& session);

// What a yes to a request for a file, a socket or a host adds to the policy.
v1::FileRule FileRuleFor(const v1::AccessRequest& request);
Result<v1::HostRule> HostRuleFor(const v1::AccessRequest& request);

}  // namespace safehouse
