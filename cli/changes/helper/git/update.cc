#include "cli/changes/helper/git/update.h"

#include "lib/base/paths.h"

namespace safehouse::copy {
namespace {

std::string ValueOfReference(const git_reference* reference) {
  const git_oid* target = git_reference_target(reference);
  return target != nullptr ? HexOf(*target)
                           : Cat(kSymbolicPrefix, git_reference_symbolic_target(reference));
}

std::string LookUpValue(git_repository* repository, const std::string& name) {
  const auto reference =
      MakeGit(git_reference_lookup, git_reference_free, "read a ref", repository, name.c_str());
  return reference ? ValueOfReference(reference->get()) : "";
}

Result<> MoveRef(git_repository* repository, const v1::CopyRefUpdate& ref, const char* message) {
  const std::string action = Cat("update ", ref.name());
  const char* name = ref.name().c_str();
  if (ref.after().empty()) return CheckGit(git_reference_remove(repository, name), action);
  if (const auto after = ParseObjectId(ref.after())) {
    const auto before = ParseObjectId(ref.before());
    TRY(MakeGit(git_reference_create_matching, git_reference_free, action, repository, name,
                &*after, ref.before().empty() ? 0 : 1, before ? &*before : nullptr, message));
  } else {
    const std::string target = ref.after().substr(kSymbolicPrefix.size());
    TRY(MakeGit(git_reference_symbolic_create, git_reference_free, action, repository, name,
                target.c_str(), 1, message));
  }
  return {};
}

Result<> UpdateIndex(git_repository* repository, const v1::CopyRepositoryUpdate& update) {
  const auto index =
      TRY(MakeGit(git_repository_index, git_index_free, "read the index", repository));
  TRY(ChangeIndexInMemory(index.get(), update));
  return CheckGit(git_index_write(index.get()), "write the index");
}

const std::string& HolderOf(const v1::CopyRepositoryUpdate& update, const v1::CopyRefUpdate& ref) {
  return ref.name() == "HEAD" ? update.git_directory() : update.common_directory();
}

}  // namespace

Result<> RequireWritesStayInside(const v1::CopyRepositoryUpdate& update) {
  const auto repository = TRY(OpenRepository(update.git_directory()));
  if (RealPath(git_repository_commondir(repository.get())).value_or("") !=
      update.common_directory()) {
    return Fail(Cat(update.git_directory(), " now belongs to another repository"));
  }
  const std::string objects = JoinPath(update.common_directory(), "objects");
  Strings written{JoinPath(update.git_directory(), "index"),
                  JoinPath(update.git_directory(), "logs/HEAD"),
                  JoinPath(update.common_directory(), "packed-refs"), objects};
  if (!update.settings().empty()) written.push_back(JoinPath(update.common_directory(), "config"));
  for (const DirectoryEntry& folder : TRY(ListDirectory(objects))) {
    written.push_back(JoinPath(objects, folder.name));
  }
  for (const v1::CopyRefUpdate& ref : update.refs()) {
    written.push_back(JoinPath(HolderOf(update, ref), ref.name()));
    written.push_back(JoinPath(HolderOf(update, ref), "logs/" + ref.name()));
  }
  for (const std::string& path : written) {
    for (std::string_view step = path; step != "/"; step = ParentOf(step)) {
      if (FileType(std::string(step)) == S_IFLNK) return Fail(Cat(step, " is a link"));
    }
  }
  return {};
}

Result<Refs> ReadOwnRefs(git_repository* repository) {
  const auto iterator = TRY(
      MakeGit(git_reference_iterator_new, git_reference_iterator_free, "list refs", repository));
  Refs refs{{"HEAD", LookUpValue(repository, "HEAD")}};
  git_reference* next = nullptr;
  int code = 0;
  while ((code = git_reference_next(&next, iterator.get())) == 0) {
    const GitPointer<git_reference> reference(next, git_reference_free);
    refs[git_reference_name(next)] = ValueOfReference(next);
  }
  if (code != GIT_ITEROVER) TRY(CheckGit(code, "list refs"));
  return refs;
}

Result<Strings> UpdateRepository(const v1::CopyRepositoryUpdate& update,
                                 const std::string& message) {
  TRY(RequireWritesStayInside(update));
  const auto repository = TRY(OpenRepository(update.git_directory()));
  Strings left_alone;
  for (const v1::CopyRefUpdate& ref : update.refs()) {
    const std::string value = LookUpValue(repository.get(), ref.name());
    if (value == ref.before()) {
      TRY(MoveRef(repository.get(), ref, message.c_str()));
    } else if (value != ref.after()) {
      left_alone.push_back(ref.name());
    }
  }
  if (left_alone.empty() && !update.index().empty()) TRY(UpdateIndex(repository.get(), update));
  return left_alone;
}

Strings LockFilesOf(const v1::CopyRepositoryUpdate& update) {
  Strings locks{JoinPath(update.git_directory(), "index.lock"),
                JoinPath(update.common_directory(), "packed-refs.lock")};
  for (const v1::CopyRefUpdate& ref : update.refs()) {
    locks.push_back(JoinPath(HolderOf(update, ref), ref.name() + ".lock"));
  }
  for (const v1::CopyRefUpdate& ref : update.tracking_refs()) {
    locks.push_back(JoinPath(update.common_directory(), ref.name() + ".lock"));
  }
  if (!update.settings().empty())
    locks.push_back(JoinPath(update.common_directory(), "config.lock"));
  return locks;
}

v1::CopyRepositoryUpdate Reversed(v1::CopyRepositoryUpdate update) {
  std::reverse(update.mutable_refs()->pointer_begin(), update.mutable_refs()->pointer_end());
  for (auto* list :
       {update.mutable_refs(), update.mutable_tracking_refs(), update.mutable_settings()}) {
    for (auto& ref : *list) ref.mutable_before()->swap(*ref.mutable_after());
  }
  for (auto& change : *update.mutable_index())
    change.mutable_before()->Swap(change.mutable_after());
  return update;
}

}  // namespace safehouse::copy
