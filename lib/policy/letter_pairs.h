#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace safehouse {

// A Bloom filter of the pairs of letters in a text. A path can match a pattern only if it has all
// of the pattern's pairs, which rules out nearly every pattern in a few instructions.
class LetterPairs {
 public:
  LetterPairs() = default;

  explicit LetterPairs(std::string_view text) {
    for (size_t i = 1; i < text.size(); ++i) {
      if (!IsLiteral(text[i - 1]) || !IsLiteral(text[i])) continue;
      const unsigned bit =
          (static_cast<uint8_t>(text[i - 1]) * 31U + static_cast<uint8_t>(text[i])) % 256;
      words_[bit / 64] |= uint64_t{1} << (bit % 64);
    }
  }

  bool Includes(const LetterPairs& other) const {
    uint64_t missing = 0;
    for (size_t i = 0; i < words_.size(); ++i) missing |= other.words_[i] & ~words_[i];
    return missing == 0;
  }

 private:
  // `**/` may match nothing, so a slash is no more certain than a star.
  static bool IsLiteral(char letter) { return letter != '*' && letter != '/'; }

  std::array<uint64_t, 4> words_{};
};

}  // namespace safehouse
