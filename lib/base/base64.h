#pragma once

#include <sodium/utils.h>

#include <string>
#include <string_view>

namespace safehouse {

inline std::string ToBase64(std::string_view bytes) {
  std::string text(sodium_base64_encoded_len(bytes.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
  sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                    bytes.size(), sodium_base64_VARIANT_ORIGINAL);
  text.pop_back();
  return text;
}

// Empty if `text` is not base64.
inline std::string FromBase64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  size_t length = 0;
  const int status =
      sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                        text.size(), " \t", &length, nullptr, sodium_base64_VARIANT_ORIGINAL);
  bytes.resize(status == 0 ? length : 0);
  return bytes;
}

}  // namespace safehouse
