#include "lib/policy/file_grants.h"

#include "lib/base/paths.h"
#include "lib/policy/denials.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

// A team that forbids a feature such as wide-read has a locked mark on HOME, with the access that
// may not be granted to all of it.
Result<> RefuseWideGrant(const v1::FileRule& grant, const v1::Policy& policy) {
  for (const v1::FileRule& mark : policy.files()) {
    if (mark.effect() != v1::FileRule::SENSITIVE || !mark.locked() ||
        (mark.access() & grant.access()) == 0 || !IsWithin(mark.path(), grant.path())) {
      continue;
    }
    const v1::Origin& ban = mark.origin();
    return Fail(Cat("opening all of ", grant.path(), " is forbidden by team ", ban.team(),
                    ": locked forbid (", ban.source(), ":", ban.line(), ")"),
                "grant only the folders that the work needs");
  }
  return {};
}

}  // namespace

Result<> CheckFileGrant(const v1::Policy& policy, const v1::FileRule& grant) {
  TRY(RefuseWideGrant(grant, policy));
  const auto [access, verb] =
      Allows(grant, v1::ACCESS_CONNECT) ? std::pair(v1::ACCESS_CONNECT, "connect")
      : Allows(grant, v1::ACCESS_WRITE) ? std::pair(v1::ACCESS_WRITE, "write")
                                        : std::pair(v1::ACCESS_READ, "read");
  Evaluator evaluator(policy);
  evaluator.Add(grant);
  const Verdict verdict = evaluator.Decide(access, grant.path());
  if (verdict.allowed) return {};
  std::string fix = "change that rule; a deny wins over a grant in its own file or an earlier one";
  if (verdict.rule != nullptr && verdict.rule->locked()) {
    fix = verdict.rule->origin().team().empty()
              ? "a session cannot touch what governs it; do this outside the sandbox"
              : "ask whoever signs that team's policies";
  }
  return Fail(Cat("cannot allow ", verb, " ", AbbreviateHome(grant.path(), policy.home()), ": ",
                  DescribeVerdict(verdict, policy.home())),
              fix);
}

}  // namespace safehouse
