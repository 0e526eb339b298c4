#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace safehouse::gateway {

// Reads big-endian binary messages. Past the end it yields zeros and empty strings and remembers
// that it did, so that a parser checks once.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view Take(size_t count) {
    overran_ = overran_ || count > rest_.size();
    const std::string_view taken = overran_ ? std::string_view() : rest_.substr(0, count);
    rest_.remove_prefix(overran_ ? rest_.size() : count);
    return taken;
  }

  size_t Number(size_t width) {
    size_t value = 0;
    for (const char byte : Take(width)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  // Bytes that follow their own count, which is `width` bytes wide.
  std::string_view Counted(size_t width) { return Take(Number(width)); }

  std::string_view rest() const { return rest_; }
  bool overran() const { return overran_; }

 private:
  std::string_view rest_;
  bool overran_ = false;
};

inline void AppendNumber(std::string& out, size_t value, size_t width) {
  while (width-- > 0) out += static_cast<char>(value >> (8 * width));
}

}  // namespace safehouse::gateway
