#pragma once

#include <string>
#include <string_view>

#include "safehouse/v1/policy.pb.h"

// Whether a file that a content rule names holds a secret. The more its name says, the less its
// content has to. policies/base/project.toml lists the names.
namespace safehouse {

// True for the default denies that a committed file is exempt from.
bool IsProjectSecretRule(const v1::FileRule& rule);

// True for a default rule such as `*.json`, nearly all of whose files are harmless. Only a small
// file that is unmistakably a credential counts there.
bool IsBroadContentRule(const v1::FileRule& rule);

// `name` is the last component of a path that `rule` matches.
bool IsSecretContent(const v1::FileRule& rule, std::string_view name, std::string_view content);

// Reads a bounded part of a regular file. Except under a broad rule, one that cannot be read counts
// as a secret.
bool RuleFindsSecret(const v1::FileRule& rule, int directory, const std::string& path);

}  // namespace safehouse
