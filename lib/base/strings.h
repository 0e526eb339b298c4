#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace safehouse {

using Strings = std::vector<std::string>;

inline void AppendPiece(std::string& out, std::string_view piece) { out += piece; }
inline void AppendPiece(std::string& out, char piece) { out += piece; }
template <std::integral Number>
void AppendPiece(std::string& out, Number piece) {
  out += std::to_string(piece);
}

// Joins strings, characters and integers.
template <typename... Pieces>
std::string Cat(const Pieces&... pieces) {
  std::string out;
  (AppendPiece(out, pieces), ...);
  return out;
}

template <typename Range>
std::string Join(const Range& items, std::string_view separator) {
  std::string out;
  std::string_view next;
  for (const auto& item : items) {
    out.append(next).append(item);
    next = separator;
  }
  return out;
}

template <typename Range, typename Value>
bool Contains(const Range& items, const Value& value) {
  return std::find(std::begin(items), std::end(items), value) != std::end(items);
}

// What `convert`, a function or a member, gives for each item.
template <typename Range, typename Convert>
auto Mapped(const Range& items, Convert convert) {
  std::vector<std::decay_t<decltype(std::invoke(convert, *std::begin(items)))>> results;
  results.reserve(static_cast<size_t>(std::size(items)));
  for (const auto& item : items) results.push_back(std::invoke(convert, item));
  return results;
}

// Empty if `map` lacks the key.
template <typename Map, typename Key>
std::string TextAt(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? std::string() : found->second;
}

// True if `text` is not empty, and has only ASCII letters, digits and the characters of `also`.
bool IsAsciiWord(std::string_view text, std::string_view also);

// Keeps empty pieces.
std::vector<std::string_view> Split(std::string_view text, char separator);

// Trims each piece and skips the empty ones.
Strings SplitList(std::string_view text, char separator);

// The lines of a text file, without a byte-order mark or carriage returns.
std::vector<std::string_view> SplitLines(std::string_view text);

std::string_view WithoutByteOrderMark(std::string_view text);
std::string_view Trim(std::string_view text);
std::string ToLower(std::string_view text);
std::string ToHex(std::string_view bytes);
std::optional<int64_t> ParseInteger(std::string_view text);

// The known name that `typed` is most likely a slip for, or empty if none is close.
std::string NearestName(std::string_view typed, const Strings& known);

// Sixteen hex digits that are the same on every machine. Not for resisting collisions on purpose.
std::string StableDigest(std::string_view bytes);

}  // namespace safehouse
