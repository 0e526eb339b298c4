#include "sandbox/darwin/seatbelt/file_rules.h"

#include "lib/base/paths.h"
#include "lib/policy/layers.h"
#include "lib/policy/pattern.h"
#include "lib/policy/rules.h"
#include "lib/policy/sbpl/statement.h"
#include "sandbox/darwin/seatbelt/path_filters.h"

namespace safehouse::seatbelt {
namespace {

constexpr size_t kMaxRepeatedDenies = 20'000;

bool IsAscii(std::string_view name) {
  return std::none_of(name.begin(), name.end(),
                      [](char byte) { return static_cast<unsigned char>(byte) >= 0x80; });
}

}  // namespace

FileRules::Entry::Entry(const v1::FileRule& source) : rule(&source) {
  for (const std::string_view name : PathComponents(source.path())) names.push_back(ToLower(name));
  literal_names = names.size();
  for (const std::string_view name : PathComponents(source.pattern())) {
    names.push_back(ToLower(name));
  }
}

bool FileRules::Entry::MayOverlap(const Entry& other) const {
  for (size_t i = 0;; ++i) {
    const bool pattern = i >= literal_names;
    const bool other_pattern = i >= other.literal_names;
    const bool ended = i == names.size();
    const bool other_ended = i == other.names.size();
    if (pattern && !ended && names[i] == "**") return true;
    if (other_pattern && !other_ended && other.names[i] == "**") return true;
    if (ended) return other_ended || !rule->only_itself();
    if (other_ended) return !other.rule->only_itself();
    const std::string& name = names[i];
    const std::string& other_name = other.names[i];
    const bool may_be_same = name == other_name || (pattern && other_pattern) ||
                             (pattern && MatchesName(name, other_name)) ||
                             (other_pattern && MatchesName(other_name, name)) ||
                             (!IsAscii(name) && !IsAscii(other_name));
    if (!may_be_same) return false;
  }
}

void FileRules::Add(const v1::FileRule& rule) {
  if (rule.only_if_secret()) return;
  if (rule.effect() == v1::FileRule::ALLOW) allows_.emplace_back(rule);
  if (rule.effect() == v1::FileRule::DENY) denies_.emplace_back(rule);
}

FileRules::Entries FileRules::DeniesMeeting(const Entry& entry, uint32_t access) const {
  Entries meeting;
  for (const Entry& deny : denies_) {
    if (Denies(*deny.rule, access) && deny.MayOverlap(entry)) meeting.push_back(&deny);
  }
  return meeting;
}

// Writing needs reading too, which nearly always follows from the same rules.
bool FileRules::ImpliesReading(const Entry& allow) const {
  const Entries denies = DeniesMeeting(allow, v1::ACCESS_READ);
  return Allows(*allow.rule, v1::ACCESS_READ) &&
         std::all_of(denies.begin(), denies.end(), [&](const Entry* deny) {
           return Denies(*deny->rule, v1::ACCESS_WRITE) || Reopens(*allow.rule, *deny->rule);
         });
}

Result<Forms> FileRules::Repeat(const Entries& denies) {
  repeated_ += denies.size();
  if (repeated_ > kMaxRepeatedDenies) {
    return Fail("too many grants and denies overlap for one Seatbelt profile",
                "replace long lists of paths by their directory or a pattern");
  }
  return RuleFilters(Mapped(denies, [](const Entry* deny) { return deny->rule; }));
}

// A deny that meets no grant only repeats the default. The profile grants new terminals apart.
bool FileRules::MeetsAGrant(const Entry& deny, uint32_t access) const {
  static const v1::FileRule kDevices = MakeRule(v1::FileRule::ALLOW, 0, "/dev", 0, {});
  if (access == v1::ACCESS_STAT) access = kGrantRead;
  return deny.MayOverlap(Entry(kDevices)) ||
         std::any_of(allows_.begin(), allows_.end(), [&](const Entry& allow) {
           return Allows(*allow.rule, access) && allow.MayOverlap(deny);
         });
}

Result<OrderedFilters> FileRules::Order(v1::Access access) {
  const auto bit = static_cast<uint32_t>(access);
  OrderedFilters ordered;
  RuleList plainly_granted;
  for (const Entry& allow : allows_) {
    if (!Allows(*allow.rule, bit)) continue;
    // Where no rule names file-read-metadata, Seatbelt asks those for file-read*.
    if (access == v1::ACCESS_STAT && Allows(*allow.rule, v1::ACCESS_READ) &&
        DeniesMeeting(allow, kGrantRead).empty()) {
      continue;
    }
    const auto is_reopened = [&](const Entry* deny) { return Reopens(*allow.rule, *deny->rule); };
    Entries standing = DeniesMeeting(allow, bit);
    const bool reopens = std::erase_if(standing, is_reopened) != 0;
    const auto comes_later = [&](const Entry* deny) {
      return deny->rule->except().empty() && (!reopens || deny->rule->locked());
    };
    std::erase_if(standing, comes_later);
    const bool needs_reading = access == v1::ACCESS_WRITE && !ImpliesReading(allow);
    if (!reopens && standing.empty() && !needs_reading) {
      plainly_granted.push_back(allow.rule);
      continue;
    }
    Form filter = Excluding(RuleFilter(*allow.rule), TRY(Repeat(standing)));
    if (needs_reading) {
      std::optional<Form> readable = TRY(ReadablePart(*allow.rule));
      if (!readable) continue;
      filter = AllOf({std::move(filter), std::move(*readable)});
    }
    (reopens ? ordered.reopened : ordered.granted).push_back(std::move(filter));
  }
  // The modules name hundreds of paths. The system's and those that the user wrote stay as they
  // are.
  Forms granted = RuleFilters(plainly_granted, [&](const v1::FileRule& rule) {
    return IsBuiltIn(rule.origin()) &&
           (rule.layer() > layer::kBase || IsStrictlyWithin(rule.path(), home_));
  });
  ordered.granted.insert(ordered.granted.begin(), granted.begin(), granted.end());
  RuleList denied;
  RuleList locked;
  for (const Entry& deny : denies_) {
    if (!Denies(*deny.rule, bit) || !deny.rule->except().empty()) continue;
    if (deny.rule->locked()) {
      locked.push_back(deny.rule);
    } else if (MeetsAGrant(deny, bit)) {
      denied.push_back(deny.rule);
    }
  }
  ordered.denied = RuleFilters(denied);
  ordered.locked = RuleFilters(locked);
  return ordered;
}

Result<std::optional<Form>> FileRules::ReadablePart(const v1::FileRule& rule) {
  const Entry wanted(rule);
  const Entries denies = DeniesMeeting(wanted, v1::ACCESS_READ);
  Forms ways;
  for (const Entry& allow : allows_) {
    if (!Allows(*allow.rule, v1::ACCESS_READ) || !allow.MayOverlap(wanted)) continue;
    Entries standing = denies;
    std::erase_if(standing, [&](const Entry* deny) {
      return !deny->MayOverlap(allow) || Reopens(*allow.rule, *deny->rule);
    });
    ways.push_back(Excluding(RuleFilter(*allow.rule), TRY(Repeat(standing))));
  }
  if (ways.empty()) return std::nullopt;
  return AllOf({RuleFilter(rule), AnyOf(std::move(ways))});
}

Result<Forms> FileRules::DenyFilters(uint32_t access) {
  const v1::FileRule everywhere = MakeRule(v1::FileRule::ALLOW, access, "/", 0, {});
  return Repeat(DeniesMeeting(Entry(everywhere), access));
}

bool FileRules::MayBeWritten(const v1::FileRule& rule) const {
  const Entry wanted(rule);
  return std::any_of(allows_.begin(), allows_.end(), [&](const Entry& allow) {
    return Allows(*allow.rule, v1::ACCESS_WRITE) && allow.MayOverlap(wanted);
  });
}

}  // namespace safehouse::seatbelt
