#pragma once

#include <git2.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/result.h"

// libgit2 with ownership and Results. It runs no program, whatever a repository's config says.
namespace safehouse::copy {

template <typename T>
using GitPointer = std::unique_ptr<T, void (*)(T*)>;

void StartGitLibrary();

// Turns a negative `code` into libgit2's account of what went wrong.
Result<> CheckGit(int code, std::string_view action);

// Calls a function whose first parameter receives a new object.
template <typename T, typename... Parameters, typename... Given>
Result<GitPointer<T>> MakeGit(int (*make)(T**, Parameters...), void (*release)(T*),
                              std::string_view action, Given... arguments) {
  StartGitLibrary();
  T* object = nullptr;
  TRY(CheckGit(make(&object, arguments...), action));
  return GitPointer<T>(object, release);
}

// Only ever for the user's own repositories, never for one in a copy.
Result<GitPointer<git_repository>> OpenRepository(const std::string& path,
                                                  unsigned flags = GIT_REPOSITORY_OPEN_NO_SEARCH);

std::string HexOf(const git_oid& id);
std::optional<git_oid> ParseObjectId(std::string_view hex);
std::string BlobIdOf(std::string_view content);

// Nothing when it cannot be told, as in a shallow clone.
std::optional<bool> Descends(git_repository* repository, const std::string& commit,
                             const std::string& ancestor);

// A three-way merge of text; nothing if it conflicts or a side is binary.
std::optional<std::string> MergeText(std::string_view base, std::string_view ours,
                                     std::string_view theirs);

}  // namespace safehouse::copy
