#include "lib/compiler/git_policy.h"

#include "lib/policy/features.h"
#include "lib/policy/layers.h"

namespace safehouse {

void LayerGit(const v1::CompileRequest& request, Plan& plan, const Governance& governance,
              v1::Policy& policy) {
  const auto is_approved = [&](const std::string& url) {
    return Contains(governance.pinned_submodules, url);
  };
  if (HasFeature(policy, Feature::kGitRemote) &&
      !std::ranges::all_of(request.submodule_urls(), is_approved)) {
    plan.warnings.push_back(MakeNotice("git-remote reaches no submodule until you have approved it",
                                       "safehouse policy approve"));
  }
  for (const Strings* urls : {&governance.pinned_remotes, &governance.pinned_submodules}) {
    for (const std::string& url : *urls) policy.mutable_git()->add_remotes(url);
  }
  for (const auto* sections : {&plan.sections, &plan.ceilings}) {
    for (const Section& section : *sections) {
      for (const Statement* statement : section.statements) {
        if (statement->key() != Key::kGitPush && statement->key() != Key::kGitProtect) continue;
        v1::GitPolicy& git = *policy.mutable_git();
        auto& list = *(statement->key() == Key::kGitPush ? git.add_push() : git.add_protect());
        list.mutable_patterns()->Assign(statement->items.begin(), statement->items.end());
        *list.mutable_origin() = section.OriginOf(*statement);
        list.set_locked(section.layer == layer::kLocked);
      }
    }
  }
}

}  // namespace safehouse
