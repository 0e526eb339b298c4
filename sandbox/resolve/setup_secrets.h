#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

// Tells the secrets in a user's set-up from the settings beside them.
namespace safehouse {

// By its name, or by a password or a token in its value.
bool VariableHoldsCredential(std::string_view name, std::string_view value);

// True for a name such as `.env.production`, which is closed whatever the file holds.
bool IsSecretFileName(std::string_view name);

// By its name or its first 64 KiB. Code and prose speak of tokens without holding one, so in those
// only a value that looks like one counts. Adds the bytes of text that it judged to `judged`.
bool SetupFileHoldsSecret(const std::string& path, mode_t mode, size_t* judged = nullptr);

// True if the view of these settings of git's would take out more than harmless comments.
bool GitSettingsHoldSecret(std::string_view content);

}  // namespace safehouse
