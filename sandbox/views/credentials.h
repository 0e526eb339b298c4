#pragma once

#include <span>

#include "sandbox/views/view.h"

// Tells a credential from a setting, by its name and by its looks.
namespace safehouse::views {

// True if one of the words of `name`, such as "npm", "auth" and "token" in npmAuthToken, is in the
// space-separated `list`.
bool HasWord(std::string_view name, std::string_view list);

bool NamesCredential(std::string_view name);

// True for a boolean or an empty value, under any name but that of a password.
bool IsSwitch(std::string_view name, std::string_view value);

// True for a token with a known prefix, and for a long jumble of letters and digits.
bool LooksRandom(std::string_view word);

// `text` without the logins and queries of its URLs, and without words that look random.
std::string Scrubbed(std::string_view text, const ViewOptions& options);

// Empty if no brokered secret goes in that variable.
std::string PlaceholderFor(std::string_view variable, const ViewOptions& options);

// What a view shows for a setting. `keys` lead to it from the outside in, and `value` has no
// quotes. A credential becomes empty, which tools take for none, or its placeholder if it is
// brokered.
std::string ShownSetting(std::span<const std::string> keys, std::string_view value,
                         const ViewOptions& options);

// The same for a value that may have quotes around it, which it keeps.
std::string ShownQuotedSetting(std::span<const std::string> keys, std::string_view value,
                               const ViewOptions& options);

}  // namespace safehouse::views
