#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "lib/policy/rule_index.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse {

struct Verdict {
  bool allowed = false;
  const v1::FileRule* rule = nullptr;  // null: closed, because nothing grants it
};

// Decides file access by name. It touches no file: callers resolve links first.
//
// An access is allowed if some allow matches the path and reopens every deny that matches it.
// Writing also needs reading, since Linux cannot mount a file write-only.
class Evaluator {
 public:
  // Keeps pointers into `policy`, which must stay alive and keep its rules.
  explicit Evaluator(const v1::Policy& policy);
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;

  const v1::Policy& policy() const { return policy_; }

  // The policy's rules, then those added since.
  const std::vector<const v1::FileRule*>& rules() const { return rules_; }
  const v1::FileRule& Add(v1::FileRule rule);
  // Takes back a rule that Add returned. Pointers to it stay valid.
  void Remove(const v1::FileRule& rule);
  // Takes in the rules that have been appended to the policy itself.
  void CatchUp();

  Verdict Decide(v1::Access access, std::string_view path) const;
  bool CanRead(std::string_view path) const { return Decide(v1::ACCESS_READ, path).allowed; }
  bool CanWrite(std::string_view path) const { return Decide(v1::ACCESS_WRITE, path).allowed; }

  // True if `path` may be written, and no deny or watch so much as names it.
  bool IsPlainlyWritable(std::string_view path) const;

  // False if the policy lists commands and `path` is none of them. Reading is judged apart.
  bool IsListedCommand(std::string_view path) const;

  // The QUIET, SENSITIVE or WATCH rule that matches `path`, if any.
  const v1::FileRule* FindMark(v1::FileRule::Effect effect, std::string_view path) const;

  // The deny that would match `path` if its content were a secret, and that nothing reopens.
  const v1::FileRule* FindContentRule(std::string_view path) const;

  // The deny by which the closed file at `path` shows a redacted view. Null if any deny that
  // matches it asks for a plain refusal.
  const v1::FileRule* FindViewRule(std::string_view path) const;

 private:
  using Rules = std::vector<const v1::FileRule*>;

  void Index(const v1::FileRule& rule);
  template <typename Predicate>
  Rules Matching(std::string_view path, Predicate wanted) const;

  const v1::Policy& policy_;
  std::deque<v1::FileRule> added_;
  Rules rules_;
  int indexed_ = 0;
  RuleIndex index_;
};

}  // namespace safehouse
