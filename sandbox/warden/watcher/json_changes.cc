#include "sandbox/warden/watcher/json_changes.h"

// Streams would add their start-up to every launch.
#define JSON_NO_IO
#include <nlohmann/json.hpp>
#include <span>

namespace safehouse {
namespace {

using JsonTree = nlohmann::json;

// The library compares and prints by recursion.
constexpr int kMaxJsonDepth = 100;

bool IsShallowJson(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size() && depth <= kMaxJsonDepth; ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') quoted = !quoted;
    if (!quoted && (c == '{' || c == '[')) ++depth;
    if (!quoted && (c == '}' || c == ']')) --depth;
  }
  return depth <= kMaxJsonDepth;
}

JsonTree ParseWatchedJson(std::string_view text) {
  return JsonTree::parse(IsShallowJson(text) ? text : "", nullptr, /*allow_exceptions=*/false);
}

const JsonTree* MemberOf(const JsonTree* object, const std::string& key) {
  if (object == nullptr) return nullptr;
  const auto found = object->find(key);
  return found == object->end() ? nullptr : &*found;
}

void RevertMembers(const JsonTree* old, JsonTree& now, std::span<const std::string_view> path,
                   const std::string& prefix, Strings& changed) {
  // JavaScript reads an array's items as members too.
  if (now.is_array() && !now.empty() && (old == nullptr || *old != now)) {
    changed.push_back(prefix + "*");
    now = old == nullptr ? JsonTree::object() : *old;
  }
  if (!now.is_object()) return;
  for (auto member = now.begin(); member != now.end();) {
    const std::string& key = member.key();
    const JsonTree* was = MemberOf(old, key);
    if (!path.empty() && (path[0] == "*" || path[0] == key)) {
      RevertMembers(was, *member, path.subspan(1), Cat(prefix, key, "."), changed);
    } else if (path.empty() && (was == nullptr || *was != *member)) {
      changed.push_back(prefix + key);
      if (was == nullptr) {
        member = now.erase(member);
        continue;
      }
      *member = *was;
    }
    ++member;
  }
}

}  // namespace

std::optional<JsonChanges> CompareJsonMembers(std::string_view before, std::string_view after,
                                              const Strings& keys) {
  JsonTree now = ParseWatchedJson(after);
  if (now.is_discarded()) return std::nullopt;
  const JsonTree old = ParseWatchedJson(before);
  JsonChanges changes;
  for (const std::string& key : keys) {
    RevertMembers(&old, now, Split(key, '.'), "", changes.members);
  }
  if (!changes.members.empty()) changes.reverted = now.dump(2) + "\n";
  return changes;
}

}  // namespace safehouse
