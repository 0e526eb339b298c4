#include "lib/policy/rule_index.h"

#include <bit>

#include "lib/base/paths.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

uint32_t HashOfPath(std::string_view path) {
  return static_cast<uint32_t>(std::hash<std::string_view>()(path));
}

}  // namespace

void RuleIndex::Reserve(size_t count) {
  if (count <= buckets_.size()) return;
  buckets_.assign(std::bit_ceil(count), {});
  entries_.reserve(buckets_.size());
  for (uint32_t index = 0; index < entries_.size(); ++index) Link(index);
}

void RuleIndex::Add(const v1::FileRule& rule) {
  Reserve(entries_.size() + 1);
  entries_.push_back({&rule, LetterPairs(rule.pattern()), HashOfPath(rule.path())});
  Link(static_cast<uint32_t>(entries_.size() - 1));
}

void RuleIndex::Link(uint32_t index) {
  entries_[index].next = kNone;
  Bucket& bucket = buckets_[entries_[index].hash & (buckets_.size() - 1)];
  (bucket.last == kNone ? bucket.first : entries_[bucket.last].next) = index;
  bucket.last = index;
}

RuleIndex::Rules RuleIndex::Matching(std::string_view path) const {
  Rules matching;
  const LetterPairs pairs(path);
  for (std::string_view base = path;; base = ParentOf(base)) {
    const uint32_t hash = HashOfPath(base);
    for (uint32_t at = buckets_[hash & (buckets_.size() - 1)].first; at != kNone;
         at = entries_[at].next) {
      const Entry& entry = entries_[at];
      if (entry.hash == hash && pairs.Includes(entry.pattern) && entry.rule->path() == base &&
          MatchesRelative(*entry.rule, RelativeTo(path, base))) {
        matching.push_back(entry.rule);
      }
    }
    if (base == "/") return matching;
  }
}

}  // namespace safehouse
