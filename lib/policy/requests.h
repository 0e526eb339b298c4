#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "lib/base/json.h"
#include "lib/base/result.h"
#include "safehouse/v1/events.pb.h"

// What a question to the person means, and its words.
namespace safehouse {

// A key or a click this soon after a question has appeared was meant for something else.
inline constexpr std::chrono::milliseconds kGuardTime{600};

// "once", "session", "project", "user" or "no".
std::string_view ChoiceName(v1::Choice choice);
std::vector<std::string_view> ChoiceNames(const v1::AccessRequest& request);
// For a button: "This session".
std::string_view ChoiceLabel(v1::Choice choice);
Result<v1::Choice> ParseChoice(std::string_view name);

// Fails unless `request` offers `choice`.
Result<> CheckChoice(const v1::AccessRequest& request, v1::Choice choice);

// "read", "write", "connect", "enable" or "open".
std::string_view VerbOf(const v1::AccessRequest& request);

// The host of a web URL with any port, in lower case.
std::string AuthorityOf(std::string_view url);

// True if a yes to `granted` gives all that `wanted` names.
bool Settles(const v1::AccessRequest& granted, const v1::AccessRequest& wanted);

// "cat wants to read ~/src/lib/ and all in it". Printable.
std::string DescribeRequest(const v1::AccessRequest& request, std::string_view home);

// What else the person should know, as short labels with printable text.
std::vector<std::pair<std::string_view, std::string>> DetailsOf(const v1::AccessRequest& request,
                                                                std::string_view home);

JsonObject RequestToJson(const v1::AccessRequest& request);

}  // namespace safehouse
