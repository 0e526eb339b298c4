#pragma once

#include <map>
#include <string>
#include <string_view>

#include "lib/tree/tree.h"

// A repository in a copy, read as plain files. Opening it as a repository would honour its config,
// alternates and links.
namespace safehouse::copy {

// Names to values, as in v1::CopyRef.
using Refs = std::map<std::string, std::string>;

inline constexpr std::string_view kSymbolicPrefix = "ref: ";
inline constexpr std::string_view kBranches = "refs/heads/";
inline constexpr std::string_view kStashRef = "refs/stash";

// True if a name in `path` is one that git or the file system could take for ".git".
bool IsGitPath(std::string_view path);

// The copy's counterpart of an absolute directory of the host.
Result<Tree> OpenCounterpart(const v1::CopyInfo& info, const std::string& original);

// HEAD, branches, tags and the stash. Whatever is malformed is passed over.
Result<Refs> ReadCopiedRefs(const v1::CopyInfo& info, const v1::CopyRepository& repository);

// Those of `names` that are valid and exist.
Refs ReadNamedRefs(const Tree& common, const Strings& names);

using StoredRefs = google::protobuf::RepeatedPtrField<v1::CopyRef>;
Refs LoadRefs(const StoredRefs& stored);
void StoreRefs(const Refs& refs, StoredRefs& stored);

// The branch that HEAD names; empty if it is detached.
std::string CurrentBranch(const Refs& refs);
std::string HeadCommit(const Refs& refs);

}  // namespace safehouse::copy
