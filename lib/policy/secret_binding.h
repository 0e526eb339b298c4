#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/result.h"
#include "lib/base/strings.h"
#include "safehouse/v1/network.pb.h"

namespace safehouse {

// Says where a brokered secret may go. `secret set` and a team's [secret.NAME] both spell it so.

Result<> CheckSecretName(std::string_view name);

// The options of `secret set`. A team's keys are the same, with `_` for `-`.
inline constexpr std::string_view kBindingOptions =
    "env host header method path allow deny base-url-env";

// Starts from the preset of that name, if there is one: "anthropic", "openai", "gemini" or
// "github". The values that `given` has for an option replace the preset's.
Result<v1::SecretBinding> MakeBinding(const std::string& name,
                                      const std::function<Strings(std::string_view option)>& given);

// Why the binding may not do what its author meant.
std::vector<Error> DoubtsAbout(const v1::SecretBinding& binding);

// "GET /repos"
std::string DescribeRequestRule(const v1::RequestRule& rule);
// Its methods, paths, allows and denies; "any" if it has none.
std::string DescribeRequests(const v1::SecretBinding& binding);
// "$NPM_TOKEN, sent as authorization to npm.example.com:443; requests: any"
std::string DescribeBinding(const v1::SecretBinding& binding);

// True if every host of `inner` is one of `outer`.
bool HasHostsOf(const v1::SecretBinding& outer, const v1::SecretBinding& inner);

}  // namespace safehouse
