#include "lib/policy/evaluator.h"

#include "lib/base/paths.h"
#include "lib/base/strings.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

// Which of two rules that agree is the better one to name: the later layer, then the deeper path.
bool IsMoreTelling(const v1::FileRule& rule, const v1::FileRule* other) {
  return other == nullptr || std::pair(rule.layer(), rule.path().size()) >
                                 std::pair(other->layer(), other->path().size());
}

Verdict DecideAmong(const std::vector<const v1::FileRule*>& matching, uint32_t access) {
  const v1::FileRule* winner = nullptr;
  const v1::FileRule* blocker = nullptr;
  const v1::FileRule* any_deny = nullptr;
  for (const v1::FileRule* rule : matching) {
    if (Denies(*rule, access) && IsMoreTelling(*rule, any_deny)) any_deny = rule;
    if (!Allows(*rule, access)) continue;
    bool stands = true;
    for (const v1::FileRule* deny : matching) {
      if (!Denies(*deny, access) || Reopens(*rule, *deny)) continue;
      stands = false;
      if (IsMoreTelling(*deny, blocker)) blocker = deny;
    }
    if (stands && IsMoreTelling(*rule, winner)) winner = rule;
  }
  if (winner != nullptr) return {true, winner};
  return {false, blocker != nullptr ? blocker : any_deny};
}

}  // namespace

Evaluator::Evaluator(const v1::Policy& policy) : policy_(policy) {
  constexpr size_t kRoomForResolving = 64;
  index_.Reserve(static_cast<size_t>(policy.files_size()) + kRoomForResolving);
  CatchUp();
}

void Evaluator::CatchUp() {
  for (; indexed_ < policy_.files_size(); ++indexed_) Index(policy_.files(indexed_));
}

const v1::FileRule& Evaluator::Add(v1::FileRule rule) {
  Index(added_.emplace_back(std::move(rule)));
  return added_.back();
}

void Evaluator::Remove(const v1::FileRule& rule) {
  std::erase(rules_, &rule);
  index_ = RuleIndex();
  index_.Reserve(rules_.size());
  for (const v1::FileRule* kept : rules_) index_.Add(*kept);
}

void Evaluator::Index(const v1::FileRule& rule) {
  rules_.push_back(&rule);
  index_.Add(rule);
}

template <typename Predicate>
Evaluator::Rules Evaluator::Matching(std::string_view path, Predicate wanted) const {
  Rules matching = index_.Matching(path);
  std::erase_if(matching, [&](const v1::FileRule* rule) { return !wanted(*rule); });
  return matching;
}

Verdict Evaluator::Decide(v1::Access access, std::string_view path) const {
  const auto bit = static_cast<uint32_t>(access);
  const uint32_t relevant = access == v1::ACCESS_WRITE ? bit | v1::ACCESS_READ : bit;
  const Rules matching = Matching(path, [&](const v1::FileRule& rule) {
    return !rule.only_if_secret() && (Allows(rule, relevant) || Denies(rule, relevant));
  });
  const Verdict verdict = DecideAmong(matching, bit);
  if (access != v1::ACCESS_WRITE || !verdict.allowed) return verdict;
  const Verdict reading = DecideAmong(matching, v1::ACCESS_READ);
  return reading.allowed ? verdict : reading;
}

bool Evaluator::IsPlainlyWritable(std::string_view path) const {
  uint32_t granted = 0;
  for (const v1::FileRule* rule : index_.Matching(path)) {
    if (rule->effect() == v1::FileRule::DENY || rule->effect() == v1::FileRule::WATCH) return false;
    if (rule->effect() == v1::FileRule::ALLOW && !rule->only_if_secret()) granted |= rule->access();
  }
  return (granted & v1::ACCESS_READ) != 0 && (granted & v1::ACCESS_WRITE) != 0;
}

bool Evaluator::IsListedCommand(std::string_view path) const {
  if (!policy_.has_commands()) return true;
  const auto& programs = policy_.commands().programs();
  return std::any_of(programs.begin(), programs.end(),
                     [&](const std::string& program) { return IsWithin(path, program); });
}

const v1::FileRule* Evaluator::FindMark(v1::FileRule::Effect effect, std::string_view path) const {
  const Rules marks =
      Matching(path, [&](const v1::FileRule& rule) { return rule.effect() == effect; });
  return marks.empty() ? nullptr : marks.front();
}

const v1::FileRule* Evaluator::FindContentRule(std::string_view path) const {
  for (const v1::FileRule* deny :
       Matching(path, [](const v1::FileRule& rule) { return rule.only_if_secret(); })) {
    const Rules reopening = Matching(path, [&](const v1::FileRule& rule) {
      return Allows(rule, v1::ACCESS_READ) && Reopens(rule, *deny);
    });
    if (reopening.empty()) return deny;
  }
  return nullptr;
}

const v1::FileRule* Evaluator::FindViewRule(std::string_view path) const {
  const Verdict verdict = Decide(v1::ACCESS_READ, path);
  if (verdict.allowed || verdict.rule == nullptr || policy_.redaction().refuse()) return nullptr;
  // Where nothing is granted, only a toolchain's own settings are meant to be seen.
  bool is_granted = false;
  for (const v1::FileRule* rule : index_.Matching(path)) {
    const bool denies = Denies(*rule, v1::ACCESS_READ);
    if (denies && !rule->only_if_secret() && rule->view() == v1::FORMAT_UNSPECIFIED) return nullptr;
    is_granted |= Allows(*rule, v1::ACCESS_READ) || (denies && rule->layer() == layer::kToolchains);
  }
  return is_granted ? verdict.rule : nullptr;
}

}  // namespace safehouse
