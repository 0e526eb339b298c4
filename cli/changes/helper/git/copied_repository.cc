#include "cli/changes/helper/git/copied_repository.h"

#include "cli/changes/helper/git/library.h"
#include "lib/base/paths.h"

namespace safehouse::copy {
namespace {

// Leaves room in a file name for ".lock".
constexpr size_t kLongestRefName = 240;

bool IsGitName(std::string_view name) {
  // HFS+ ignores some invisible characters in names, and FAT trailing dots and spaces.
  std::string visible;
  for (const char byte : name) {
    if ((byte & 0x80) == 0) visible += byte;
  }
  while (visible.ends_with('.') || visible.ends_with(' ')) visible.pop_back();
  return ToLower(visible) == ".git";
}

bool IsValidName(const std::string& name) {
  int valid = 0;
  StartGitLibrary();
  return name.size() <= kLongestRefName && name.find('\0') == std::string::npos &&
         git_reference_name_is_valid(&valid, name.c_str()) == 0 && valid != 0;
}

bool IsBranchOrTag(const std::string& name) {
  return (name.starts_with(kBranches) || name.starts_with("refs/tags/")) && IsValidName(name);
}

void AddRef(const std::string& name, std::string_view value, Refs& refs) {
  const auto id = ParseObjectId(Trim(value));
  if (id && (name == "HEAD" || name == kStashRef || IsBranchOrTag(name))) refs[name] = HexOf(*id);
}

void ReadLooseRefs(const Tree& common, const std::string& directory, Refs& refs) {
  if (directory.size() > kLongestRefName) return;
  for (const auto& entry : common.List(directory).value_or(std::vector<DirectoryEntry>())) {
    const std::string name = ChildPath(directory, entry.name);
    if (entry.type == S_IFDIR) ReadLooseRefs(common, name, refs);
    if (entry.type == S_IFREG) AddRef(name, common.Read(name, 1024).value_or(""), refs);
  }
}

}  // namespace

bool IsGitPath(std::string_view path) {
  const auto names = Split(path, '/');
  return std::any_of(names.begin(), names.end(), IsGitName);
}

Result<Tree> OpenCounterpart(const v1::CopyInfo& info, const std::string& original) {
  for (const v1::CopyRoot* root : {&info.project(), &info.shared_git()}) {
    if (root->original().empty() || !IsWithin(original, root->original())) continue;
    return TRY(Tree::Open(root->copy())).Subtree(RelativeTo(original, root->original()));
  }
  return Fail(Cat(original, " is not part of the copy"));
}

Result<Refs> ReadCopiedRefs(const v1::CopyInfo& info, const v1::CopyRepository& repository) {
  const Tree common = TRY(OpenCounterpart(info, repository.common_directory()));
  const Tree own = TRY(OpenCounterpart(info, repository.git_directory()));
  Refs refs;
  const Result<std::string> packed = common.Read("packed-refs", 256 * kMebibyte);
  if (!packed && !IsAbsence(packed.error())) return Failure(packed.error());
  if (packed) {
    for (const std::string_view line : SplitLines(*packed)) {
      const auto fields = Split(line, ' ');
      if (fields.size() == 2 && fields[1] != "HEAD")
        AddRef(std::string(fields[1]), fields[0], refs);
    }
  }
  ReadLooseRefs(common, "refs/heads", refs);
  ReadLooseRefs(common, "refs/tags", refs);
  AddRef(std::string(kStashRef), common.Read(kStashRef, 1024).value_or(""), refs);
  const std::string head(Trim(own.Read("HEAD", 1024).value_or("")));
  AddRef("HEAD", head, refs);
  if (head.starts_with("ref: refs/heads/") && IsBranchOrTag(head.substr(kSymbolicPrefix.size()))) {
    refs["HEAD"] = head;
  }
  return refs;
}

Refs ReadNamedRefs(const Tree& common, const Strings& names) {
  if (names.empty()) return {};
  const std::string packed = common.Read("packed-refs", 256 * kMebibyte).value_or("");
  std::map<std::string_view, std::string_view> packed_values;
  for (const std::string& name : names) packed_values[name];
  for (const std::string_view line : SplitLines(packed)) {
    const size_t blank = line.find(' ');
    const auto wanted = packed_values.find(line.substr(blank + 1));
    if (wanted != packed_values.end()) wanted->second = line.substr(0, blank);
  }
  Refs refs;
  for (const std::string& name : names) {
    if (!IsValidName(name)) continue;
    const std::string value = common.Read(name, 1024).value_or(std::string(packed_values[name]));
    if (const auto id = ParseObjectId(Trim(value))) refs[name] = HexOf(*id);
  }
  return refs;
}

Refs LoadRefs(const StoredRefs& stored) {
  Refs refs;
  for (const v1::CopyRef& ref : stored) refs[ref.name()] = ref.value();
  return refs;
}

void StoreRefs(const Refs& refs, StoredRefs& stored) {
  stored.Clear();
  for (const auto& [name, value] : refs) {
    v1::CopyRef* ref = stored.Add();
    ref->set_name(name);
    ref->set_value(value);
  }
}

std::string CurrentBranch(const Refs& refs) {
  const std::string head = TextAt(refs, "HEAD");
  return head.starts_with(kSymbolicPrefix) ? head.substr(kSymbolicPrefix.size()) : "";
}

std::string HeadCommit(const Refs& refs) {
  const std::string branch = CurrentBranch(refs);
  return TextAt(refs, branch.empty() ? "HEAD" : branch);
}

}  // namespace safehouse::copy
