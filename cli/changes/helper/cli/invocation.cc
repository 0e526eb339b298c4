#include "cli/changes/helper/cli/invocation.h"

#include "cli/changes/helper/journal.h"
#include "lib/base/paths.h"
#include "lib/term/output.h"

namespace safehouse::copy {

Result<Selection> Invocation::Select(const Copy& copy) const {
  Selection selection{.skips_ignored = Has("skip-ignored")};
  const std::string& base = IsWithin(place, copy.project()) ? place : copy.project();
  for (size_t i = 1; i < operands.size(); ++i) {
    const std::string path = NormalizePath(operands[i], base);
    if (operands[i].empty() || !IsWithin(path, copy.project())) {
      return Fail(Cat("`", operands[i], "` is no path in the project ", copy.project()),
                  "`safehouse changes diff --stat` lists the changes");
    }
    selection.paths.emplace_back(RelativeTo(path, copy.project()));
  }
  return selection;
}

void RecoverAll(const Store& store) {
  store.RemoveDebris();
  for (const Copy& copy : store.List()) {
    if (!NeedsRecovery(copy)) continue;
    const Result<UniqueFd> lock = copy.Lock(100);
    if (!lock) continue;
    const Result<Strings> warnings = Recover(store, copy);
    if (!warnings)
      PrintWarning(Cat("copy ", copy.id, ": ", warnings.error().cause), warnings.error().fix);
    for (const std::string& warning : warnings.value_or(Strings())) PrintWarning(warning);
    ReleaseInterrupts();
  }
}

}  // namespace safehouse::copy
