#include "sandbox/linux/letter_case.h"

#include <dirent.h>

#include "lib/base/diagnostics.h"
#include "lib/base/paths.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

constexpr const char* kMoveToExactNames =
    "keep it on a Linux file system, such as under your home directory on WSL; for the project, "
    "--copy does too";

std::string InOtherCase(std::string name) {
  constexpr char kCaseBit = 'a' ^ 'A';
  for (char& byte : name) {
    const int lower = byte | kCaseBit;
    if (lower >= 'a' && lower <= 'z') byte ^= kCaseBit;
  }
  return name;
}

// Without reading all of a large folder.
std::string FirstNameWithLetters(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    if (InOtherCase(entry->d_name) != entry->d_name) return entry->d_name;
  }
  return {};
}

dev_t DeviceOf(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_dev : 0;
}

// An empty folder is taken to be like the one that holds it.
bool IgnoresLetterCase(const std::string& folder) {
  const std::string other = InOtherCase(FirstNameWithLetters(folder));
  if (other.empty()) {
    const std::string parent(ParentOf(folder));
    return parent != folder && DeviceOf(parent) == DeviceOf(folder) && IgnoresLetterCase(parent);
  }
  if (FileType(JoinPath(folder, other)) == 0) return false;
  const auto entries = ListDirectory(folder).value_or(std::vector<DirectoryEntry>());
  return std::none_of(entries.begin(), entries.end(),
                      [&](const DirectoryEntry& entry) { return entry.name == other; });
}

// Of the granted trees, and of the granted folders on the way to a path that someone has denied.
Strings FindLooseFolders(const ResolvedPolicy& resolution) {
  std::set<std::string, std::less<>> folders;
  if (!resolution.policy().workdir().empty()) folders.insert(resolution.policy().workdir());
  for (const v1::FileRule& rule : resolution.policy().files()) {
    if (IsBuiltIn(rule.origin())) continue;
    std::string_view folder = rule.path();
    if (rule.effect() == v1::FileRule::ALLOW) {
      if (!resolution.LacksFolder(folder)) folders.emplace(folder);
    } else if (rule.effect() == v1::FileRule::DENY) {
      if (rule.pattern().empty()) folder = ParentOf(folder);
      for (; folder != "/"; folder = ParentOf(folder)) {
        if (!folders.contains(folder)) folders.emplace(folder);
      }
    }
  }
  Strings loose;
  for (const std::string& folder : folders) {
    if (!resolution.LacksFolder(folder) && resolution.Probe(folder).type == S_IFDIR &&
        GrantsOnHost(resolution.evaluator(), v1::ACCESS_READ, folder) &&
        IgnoresLetterCase(HostPath(resolution.redirects(), folder))) {
      loose.push_back(folder);
    }
  }
  return loose;
}

// True if the deny names something in `folder`, or names it in another spelling.
bool CanBePassed(const v1::FileRule& deny, const std::string& folder) {
  v1::FileRule folded = deny;
  folded.set_path(ToLower(deny.path()));
  folded.set_pattern(ToLower(deny.pattern()));
  return MayStartBelow(folded, ToLower(folder)) ||
         (Matches(folded, ToLower(folder)) && !Matches(deny, folder));
}

}  // namespace

Result<> AccountForLetterCase(const ResolvedPolicy& resolution, Guarantees& guarantees) {
  const v1::Policy& policy = resolution.policy();
  std::string gap;
  for (const std::string& folder : FindLooseFolders(resolution)) {
    for (const v1::FileRule& rule : policy.files()) {
      if (rule.effect() != v1::FileRule::DENY || !CanBePassed(rule, folder)) continue;
      gap = Cat(AbbreviateHome(folder, policy.home()), " ignores letter case");
      if (IsBuiltIn(rule.origin())) continue;
      return Fail(Cat(DescribeRule(rule, policy.home()), " cannot be enforced, since ", gap),
                  Cat(kMoveToExactNames, "; or remove that rule"));
    }
  }
  if (gap.empty()) return {};
  for (const Guarantee lost : {Guarantee::kNestedDenies, Guarantee::kByNameRules}) {
    Withdraw(guarantees, lost, {gap, kMoveToExactNames, /*waived=*/true});
  }
  PrintWarning(Cat(gap, ", so the secrets and git's hooks there are within the session's reach"),
               kMoveToExactNames);
  return {};
}

}  // namespace safehouse
