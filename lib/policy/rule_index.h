#pragma once

#include <string_view>
#include <vector>

#include "lib/policy/letter_pairs.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse {

// Finds the rules that match a path. It is built at each launch and asked for each write, so it is
// two flat arrays and not a map of lists.
class RuleIndex {
 public:
  using Rules = std::vector<const v1::FileRule*>;

  void Reserve(size_t count);
  // Keeps the pointer.
  void Add(const v1::FileRule& rule);

  // The deepest rules first, and then in the order of adding.
  Rules Matching(std::string_view path) const;

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Entry {
    const v1::FileRule* rule;
    LetterPairs pattern;
    uint32_t hash;  // of the rule's path
    uint32_t next = kNone;
  };
  struct Bucket {
    uint32_t first = kNone;
    uint32_t last = kNone;
  };

  void Link(uint32_t index);

  std::vector<Entry> entries_;
  std::vector<Bucket> buckets_ = std::vector<Bucket>(1);  // a power of two
};

}  // namespace safehouse
