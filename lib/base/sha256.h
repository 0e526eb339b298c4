#pragma once

#include <sodium/crypto_hash_sha256.h>

#include <string>
#include <string_view>

#include "lib/base/strings.h"

namespace safehouse {

// 32 raw bytes.
inline std::string Sha256(std::string_view bytes) {
  std::string digest(crypto_hash_sha256_BYTES, '\0');
  crypto_hash_sha256(reinterpret_cast<unsigned char*>(digest.data()),
                     reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  return digest;
}

inline std::string Sha256Hex(std::string_view bytes) { return ToHex(Sha256(bytes)); }

}  // namespace safehouse
