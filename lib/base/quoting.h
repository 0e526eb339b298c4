#pragma once

#include <string>
#include <string_view>

#include "lib/base/strings.h"

namespace safehouse {

bool IsValidUtf8(std::string_view text);

// True for ASCII control characters, NUL and DEL included.
bool HasControlCharacter(std::string_view text);

// One line that a terminal shows and does not obey: control characters, direction overrides and
// invalid UTF-8 become \xNN.
std::string Printable(std::string_view text);

// One printable word that bash and zsh read back as exactly `text`.
std::string ShellQuote(std::string_view text);
std::string ShellJoin(const Strings& words);

}  // namespace safehouse
