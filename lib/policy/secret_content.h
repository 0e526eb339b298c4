#pragma once

#include <string>
#include <string_view>

#include "lib/base/strings.h"

namespace safehouse {

// True for a private key, or for settings that assign a token or a password. A reference to a
// variable, as in `_authToken=${NPM_TOKEN}`, is no secret.
bool HoldsSecret(std::string_view content);

// True if a word anywhere, even in a comment, has the shape of a well-known token.
bool HoldsToken(std::string_view content);

// Asks both of the first 64 KiB of a regular file. One that cannot be read counts as a secret.
bool FileHoldsSecret(int directory, const std::string& path);

// `url` without the password or token before its host.
std::string WithoutCredentials(std::string_view url);

inline constexpr std::string_view kRedactedText = "<redacted>";

// A command line fit for the log: values that look like secrets become that.
Strings RedactArguments(const Strings& arguments);

}  // namespace safehouse
