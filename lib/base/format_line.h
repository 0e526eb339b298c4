#pragma once

#include <string_view>

#include "lib/base/strings.h"

namespace safehouse {

// True if the first line of `text` is "`kind` N", and N is past the `known` version. Any other line
// that a reader does not expect is damage, which no upgrade would mend.
inline bool IsNewerFormat(std::string_view text, std::string_view kind, int64_t known) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  return line.starts_with(Cat(kind, " ")) &&
         ParseInteger(line.substr(kind.size() + 1)).value_or(known) > known;
}

}  // namespace safehouse
