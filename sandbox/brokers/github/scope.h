#pragma once

#include "lib/base/strings.h"
#include "safehouse/v1/broker.pb.h"

namespace safehouse::broker {

// Sets `why_ask` unless the call only reads `repositories`, or writes pull requests, issues and
// comments in them. They are "owner/name" in lower case. `path` is below the API's root, with its
// query. A GraphQL body is written anew, so that the server reads what was judged.
void JudgeGitHubCall(std::string_view path, const Strings& repositories, v1::GitHubCall& call);

}  // namespace safehouse::broker
