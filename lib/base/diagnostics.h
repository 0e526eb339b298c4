#pragma once

#include <unistd.h>

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/strings.h"

namespace safehouse {

// Exit status of Safehouse's own failures, apart from any that a confined command could mean.
inline constexpr int kExitOwnFailure = 125;

enum class Style { kBold, kDim, kRed, kGreen, kYellow };

// Plain unless `fd` is a terminal and NO_COLOR is unset.
std::string Styled(Style style, std::string_view text, int fd = STDOUT_FILENO);

// To standard error, made printable.
void PrintError(const Error& error);
void PrintWarning(std::string_view text, std::string_view fix = {});

// Pads all but the last cell of each row to its column. Colour codes take no room.
std::string FormatColumns(const std::vector<Strings>& rows);

}  // namespace safehouse
