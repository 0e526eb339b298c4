#include "lib/base/percent.h"

#include <charconv>

#include "lib/base/strings.h"

namespace safehouse {

std::string PercentEncoded(std::string_view text) {
  std::string encoded;
  for (const char& byte : text) {
    const bool plain = byte > ' ' && byte <= '~' && byte != '%';
    encoded += plain ? std::string(1, byte) : "%" + ToHex({&byte, 1});
  }
  return encoded;
}

std::string PercentDecoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = 0;
    const char* digits = text.data() + i + 1;
    const bool escaped = text[i] == '%' && i + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += escaped ? static_cast<char>(byte) : text[i];
    if (escaped) i += 2;
  }
  return decoded;
}

}  // namespace safehouse
