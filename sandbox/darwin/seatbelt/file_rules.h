#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/policy/sbpl/syntax.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse::seatbelt {

// The filters for one kind of access, in the order that makes "the last match decides" give the
// Evaluator's verdicts.
struct OrderedFilters {
  Forms granted;
  Forms denied;
  Forms reopened;  // allows that outrank some deny; each excludes the denies that it does not
  Forms locked;
};

// Translates allows and denies. A deny with exceptions becomes a condition on the allows that it
// meets, because `require-not` inside a deny has been seen to abort Apple's compiler.
class FileRules {
 public:
  explicit FileRules(std::string home) : home_(std::move(home)) {}

  // Keeps a pointer to `rule`. Marks and content rules are skipped.
  void Add(const v1::FileRule& rule);

  Result<OrderedFilters> Order(v1::Access access);

  // Matches the readable part of what `rule` matches; absent if there is none.
  Result<std::optional<Form>> ReadablePart(const v1::FileRule& rule);

  // Every deny of any of these access bits, reopened or not.
  Result<Forms> DenyFilters(uint32_t access);

  bool MayBeWritten(const v1::FileRule& rule) const;

 private:
  struct Entry {
    explicit Entry(const v1::FileRule& source);
    // False only if no path can be under both, whatever its letter case or Unicode form.
    bool MayOverlap(const Entry& other) const;

    const v1::FileRule* rule;
    std::vector<std::string> names;  // of the path, then of the pattern; in lower case
    size_t literal_names = 0;
  };
  using Entries = std::vector<const Entry*>;

  Entries DeniesMeeting(const Entry& entry, uint32_t access) const;
  bool MeetsAGrant(const Entry& deny, uint32_t access) const;
  bool ImpliesReading(const Entry& allow) const;
  // Each allow may have to repeat each deny, so the total is limited.
  Result<Forms> Repeat(const Entries& denies);

  std::string home_;
  std::vector<Entry> allows_;
  std::vector<Entry> denies_;
  size_t repeated_ = 0;
};

}  // namespace safehouse::seatbelt
