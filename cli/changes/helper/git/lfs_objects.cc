#include "cli/changes/helper/git/lfs_objects.h"

#include <sodium.h>

#include "cli/changes/helper/git/copied_repository.h"
#include "cli/changes/helper/journal.h"
#include "lib/base/random.h"
#include "lib/tree/bytes.h"
#include "lib/tree/system.h"

namespace safehouse::copy {
namespace {

// They lie at lfs/objects/AB/CD/ABCD...
constexpr int kFolderLevels = 2;

Result<std::string> Sha256Of(int file) {
  crypto_hash_sha256_state state;
  crypto_hash_sha256_init(&state);
  for (uint64_t offset = 0;; offset += kMebibyte) {
    TRY(CheckNotInterrupted());
    const std::string piece = TRY(ReadAt(file, offset, kMebibyte));
    crypto_hash_sha256_update(&state, reinterpret_cast<const unsigned char*>(piece.data()),
                              piece.size());
    if (piece.size() < kMebibyte) break;
  }
  std::string digest(crypto_hash_sha256_BYTES, '\0');
  crypto_hash_sha256_final(&state, reinterpret_cast<unsigned char*>(digest.data()));
  return ToHex(digest);
}

Result<UniqueFd> MakeFolders(const Tree& tree, const std::string& path) {
  if (Result<UniqueFd> existing = tree.OpenDirectory(path); existing || path.empty()) {
    return existing;
  }
  const UniqueFd parent = TRY(MakeFolders(tree, DirectoryPart(path)));
  if (mkdirat(parent.get(), NamePart(path).c_str(), 0777) != 0) {
    return FailWithErrno("cannot create", ChildPath(tree.path(), path));
  }
  return tree.OpenDirectory(path);
}

Result<> TransferObject(const Tree& theirs, const Tree& ours, const std::string& path) {
  if (ours.OpenRegular(path)) return {};
  const UniqueFd source = TRY(theirs.OpenRegular(path));
  const std::string id = TRY(Sha256Of(source.get()));
  if (path != Cat("lfs/objects/", id.substr(0, 2), "/", id.substr(2, 2), "/", id)) return {};
  const UniqueFd scratch = TRY(MakeFolders(ours, "lfs/tmp"));
  const UniqueFd folder = TRY(MakeFolders(ours, DirectoryPart(path)));
  const std::string temporary = Cat(id, "-", RandomHex(4));
  const Result<UniqueFd> made = DuplicateFile(source.get(), scratch.get(), temporary);
  if (made && fsync(made->get()) == 0 &&
      renameat(scratch.get(), temporary.c_str(), folder.get(), id.c_str()) == 0) {
    return {};
  }
  Failure failure = made ? FailWithErrno("cannot write", path) : Failure(made.error());
  unlinkat(scratch.get(), temporary.c_str(), 0);
  return failure;
}

Result<> TransferFolder(const Tree& theirs, const Tree& ours, const std::string& path, int levels) {
  for (const auto& entry : theirs.List(path).value_or(std::vector<DirectoryEntry>())) {
    const std::string child = ChildPath(path, entry.name);
    if (levels > 0 && entry.type == S_IFDIR) TRY(TransferFolder(theirs, ours, child, levels - 1));
    if (levels == 0 && entry.type == S_IFREG) TRY(TransferObject(theirs, ours, child));
  }
  return {};
}

}  // namespace

Result<> TransferLfsObjects(const v1::CopyInfo& info, const v1::CopyRepository& repository) {
  const Tree theirs = TRY(OpenCounterpart(info, repository.common_directory()));
  const Tree ours = TRY(Tree::Open(repository.common_directory()));
  return TransferFolder(theirs, ours, "lfs/objects", kFolderLevels);
}

}  // namespace safehouse::copy
