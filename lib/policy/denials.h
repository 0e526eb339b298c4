#pragma once

#include <string>
#include <string_view>

#include "lib/base/json.h"
#include "lib/policy/evaluator.h"
#include "safehouse/v1/events.pb.h"

// Puts a refusal into words, the same for `why`, the warden and the macOS log.
namespace safehouse {

// The access that decides `operation`. Executing needs reading.
v1::Access AccessFor(v1::Operation operation);

// "read", "write", "exec", "connect", "signal" or "other".
std::string_view OperationName(v1::Operation operation);

// The deciding rule with its file and line, or that nothing grants the path.
std::string DescribeVerdict(const Verdict& verdict, std::string_view home);

// True if `path` is a secret, can run code outside the sandbox, or contains HOME or such a path.
// Granting it is never recommended.
bool IsSensitive(const Evaluator& evaluator, std::string_view path);

// True if a rule marks `denial` as a probe that changes no result. Some do so for one program only.
bool IsRoutine(const Evaluator& evaluator, const v1::Denial& denial);

// The record of a refused read, write, exec or socket connect of `path`: target, rule,
// fix and marks. The fix grants to the running `session`, or without one saves the grant.
v1::Denial ExplainFileDenial(const Evaluator& evaluator, v1::Operation operation,
                             std::string_view path, std::string_view session);

// The same for something of the host's that the session cannot see, since on Linux it has a `tree`
// of its own there, such as /tmp or /dev.
v1::Denial ExplainHiddenPath(const Evaluator& evaluator, v1::Operation operation,
                             std::string_view path, std::string_view tree,
                             std::string_view session);

// True for the record of a read that got a redacted view, and so was not refused.
inline bool IsViewRead(const v1::Denial& denial) { return denial.action() == "view"; }

// As `denials --json` prints it and $SAFEHOUSE_DENIALS holds it.
JsonObject DenialToJson(const v1::Denial& denial, int64_t time_micros, std::string_view session);

}  // namespace safehouse
