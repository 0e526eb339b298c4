#include "sandbox/resolve/copy_policy.h"

#include "lib/base/paths.h"
#include "lib/ipc/copy_folder.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/passes.h"

namespace safehouse {

std::string PathInCopy(const v1::CopyInfo& info, std::string_view path) {
  for (const v1::CopyRoot* root : {&info.project(), &info.shared_git()}) {
    if (root->original().empty() || !IsWithin(path, root->original())) continue;
    return NormalizePath(RelativeTo(path, root->original()), root->copy());
  }
  return std::string(path);
}

void MovePolicyToCopy(const v1::CopyInfo& info, v1::Policy& policy) {
  // The copy's root is WORK/tree/NAME.
  const std::string_view work = ParentOf(ParentOf(info.project().copy()));
  const int count = policy.files_size();
  for (int i = 0; i < count; ++i) {
    v1::FileRule twin = policy.files(i);
    if (twin.locked() && twin.path() == ParentOf(work) &&
        (twin.via_link() || BaseName(twin.path()) == copy::kDarwinWorkFolder)) {
      policy.mutable_files(i)->add_except(std::string(BaseName(work)));
    }
    twin.set_path(PathInCopy(info, twin.path()));
    if (twin.path() != policy.files(i).path()) *policy.add_files() = std::move(twin);
  }
  for (const v1::CopyRoot* root : {&info.project(), &info.shared_git()}) {
    if (root->original().empty()) continue;
    v1::FileRule& closed = *policy.add_files() =
        MakeRule(v1::FileRule::DENY, kDenyWrite, root->original(), layer::kLocked,
                 MakeOrigin("--copy", "The session works on a copy of this"));
    closed.set_locked(true);
    if (IsWithin(work, root->original()))
      closed.add_except(std::string(RelativeTo(work, root->original())));
  }
  policy.set_workdir(info.project().copy());
  for (std::string& directory : *policy.mutable_git_directories())
    directory = PathInCopy(info, directory);
  if (!policy.has_commands()) return;
  for (std::string& program : *policy.mutable_commands()->mutable_programs())
    program = PathInCopy(info, program);
}

void ResolveCopy(ResolutionDraft& draft, const v1::CopyInfo& info) {
  if (draft.policy().platform() == v1::PLATFORM_DARWIN) {
    MovePolicyToCopy(info, draft.mutable_policy());
    draft.Reindex();
    for (const std::string& path : std::exchange(draft.mutable_matches(), {})) {
      draft.mutable_matches().insert(PathInCopy(info, path));
    }
    draft.mutable_environment()["PWD"] = RealPath(".").value_or("/");
    return;
  }
  for (const v1::CopyRoot* root : {&info.project(), &info.shared_git()}) {
    if (root->original().empty()) continue;
    v1::Redirect& redirect = *draft.mutable_redirects().Add();
    redirect.set_path(root->original());
    redirect.set_source(root->copy());
  }
}

}  // namespace safehouse
