#include "cli/changes/helper/git/objects.h"

#include "cli/changes/helper/git/copied_repository.h"
#include "lib/base/paths.h"

namespace safehouse::copy {
namespace {

// An object is unpacked in memory.
constexpr size_t kLargestObject = 1024 * kMebibyte;

Result<> AddBackend(git_odb* database, int made, git_odb_backend* backend) {
  TRY(CheckGit(made, "read the copy's git objects"));
  return CheckGit(git_odb_add_alternate(database, backend, 0), "read the copy's git objects");
}

// libgit2 opens these by path, so a link could bring in another repository and a FIFO hang it.
Result<> RequirePlainFiles(const Tree& objects) {
  for (const DirectoryEntry& folder : TRY(objects.List(""))) {
    if (folder.type == S_IFREG || folder.name == "info") continue;
    bool plain = folder.type == S_IFDIR;
    if (plain) {
      for (const DirectoryEntry& file : TRY(objects.List(folder.name))) {
        plain = plain && file.type == S_IFREG;
      }
    }
    if (!plain) return Fail(Cat("objects/", folder.name, " holds more than plain files"));
  }
  return {};
}

Result<> AddCopiedObjects(const Tree& objects, git_odb* database) {
  TRY(RequirePlainFiles(objects));
  git_odb_backend* backend = nullptr;
  int made = git_odb_backend_loose(&backend, objects.path().c_str(), -1, 0, 0, 0);
  TRY(AddBackend(database, made, backend));
  for (const auto& file : objects.List("pack").value_or(std::vector<DirectoryEntry>())) {
    if (!file.name.ends_with(".idx")) continue;
    made = git_odb_backend_one_pack(&backend, Cat(objects.path(), "/pack/", file.name).c_str());
    TRY(AddBackend(database, made, backend));
  }
  return {};
}

bool IsSafeTreeName(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && !Contains(name, '/') && !IsGitPath(name);
}

}  // namespace

Result<IncomingObjects> IncomingObjects::Open(const v1::CopyInfo& info,
                                              const v1::CopyRepository& repository) {
  auto combined = TRY(OpenRepository(repository.git_directory()));
  auto source = TRY(MakeGit(git_repository_odb, git_odb_free, "read git objects", combined.get()));
  const std::string objects = JoinPath(repository.common_directory(), "objects");
  auto destination = TRY(MakeGit(git_odb_open, git_odb_free, "read git objects", objects.c_str()));
  const Tree copied = TRY(OpenCounterpart(info, objects));
  TRY(AddCopiedObjects(copied, source.get()));
  return IncomingObjects(std::move(combined), std::move(source), std::move(destination));
}

Result<> IncomingObjects::CheckHeader(const Reference& object) const {
  size_t size = 0;
  git_object_t type = GIT_OBJECT_INVALID;
  TRY(CheckGit(git_odb_read_header(&size, &type, source_.get(), &object.id), "read an object"));
  if (object.type != GIT_OBJECT_ANY && type != object.type) {
    return Fail(Cat("object ", HexOf(object.id), " is no ", git_object_type2string(object.type)));
  }
  if (size > kLargestObject) return Fail(Cat("object ", HexOf(object.id), " is over 1 GiB"));
  return {};
}

Result<std::vector<IncomingObjects::Reference>> IncomingObjects::ReferencesOf(
    const Reference& object) const {
  TRY(CheckHeader(object));
  const auto parsed = TRY(MakeGit(git_object_lookup, git_object_free, "read an object",
                                  combined_.get(), &object.id, object.type));
  std::vector<Reference> references;
  const git_object_t type = git_object_type(parsed.get());
  if (type == GIT_OBJECT_COMMIT) {
    const auto* commit = reinterpret_cast<const git_commit*>(parsed.get());
    references.push_back({*git_commit_tree_id(commit), GIT_OBJECT_TREE});
    for (unsigned i = 0; i < git_commit_parentcount(commit); ++i) {
      references.push_back({*git_commit_parent_id(commit, i), GIT_OBJECT_COMMIT});
    }
  } else if (type == GIT_OBJECT_TAG) {
    const auto* tag = reinterpret_cast<const git_tag*>(parsed.get());
    references.push_back({*git_tag_target_id(tag), git_tag_target_type(tag)});
  } else if (type == GIT_OBJECT_TREE) {
    const auto* tree = reinterpret_cast<const git_tree*>(parsed.get());
    std::set<std::string_view> names;
    for (size_t i = 0; i < git_tree_entrycount(tree); ++i) {
      const git_tree_entry* entry = git_tree_entry_byindex(tree, i);
      const std::string_view name = git_tree_entry_name(entry);
      if (!IsSafeTreeName(name) || !names.insert(name).second) {
        return Fail(Cat("a commit holds the unsafe or repeated name `", name, "`"));
      }
      // A submodule's commit belongs to another repository.
      if (git_tree_entry_filemode(entry) == GIT_FILEMODE_COMMIT) continue;
      references.push_back({*git_tree_entry_id(entry), git_tree_entry_type(entry)});
    }
  }
  return references;
}

Result<> IncomingObjects::Want(const std::string& tip, bool must_be_commit) {
  struct Visit {
    Reference object;
    bool references_are_done;
  };
  const auto id = ParseObjectId(tip);
  if (!id) return Fail(Cat(tip, " is no object id"));
  std::vector<Visit> stack{{{*id, must_be_commit ? GIT_OBJECT_COMMIT : GIT_OBJECT_ANY}, false}};
  TRY(CheckHeader(stack[0].object));
  std::vector<git_oid> found;
  std::set<std::string> seen;
  while (!stack.empty()) {
    const Visit visit = stack.back();
    stack.pop_back();
    if (visit.references_are_done) {
      found.push_back(visit.object.id);
      continue;
    }
    const std::string hex = HexOf(visit.object.id);
    if (wanted_ids_.contains(hex) || !seen.insert(hex).second ||
        git_odb_exists(destination_.get(), &visit.object.id) != 0) {
      continue;
    }
    stack.push_back({visit.object, true});
    for (const Reference& next : TRY(ReferencesOf(visit.object))) stack.push_back({next, false});
  }
  wanted_.insert(wanted_.end(), found.begin(), found.end());
  wanted_ids_.merge(seen);
  return {};
}

Result<> IncomingObjects::Transfer() const {
  for (const git_oid& id : wanted_) {
    const auto object =
        TRY(MakeGit(git_odb_read, git_odb_object_free, "read an object", source_.get(), &id));
    git_oid written{};
    TRY(CheckGit(
        git_odb_write(&written, destination_.get(), git_odb_object_data(object.get()),
                      git_odb_object_size(object.get()), git_odb_object_type(object.get())),
        "write a git object"));
  }
  return {};
}

}  // namespace safehouse::copy
