#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/files.h"
#include "safehouse/v1/copies.pb.h"

// Paths here are relative to a tree's root, which is "".
namespace safehouse {

using Node = v1::CopyNode;

inline mode_t TypeOf(const Node& node) { return static_cast<mode_t>(node.mode() & S_IFMT); }
inline mode_t PermissionsOf(const Node& node) { return static_cast<mode_t>(node.mode() & 0777); }
inline bool Exists(const Node& node) { return node.mode() != 0; }
inline bool IsFile(const Node& node) { return TypeOf(node) == S_IFREG; }
inline bool IsDirectory(const Node& node) { return TypeOf(node) == S_IFDIR; }
inline bool IsLink(const Node& node) { return TypeOf(node) == S_IFLNK; }

// Drops the set-id and sticky bits, so that they never travel in either direction.
Node NodeFrom(const struct stat& status);
// What `name` in `directory` is now.
Result<Node> InspectAt(int directory, const std::string& name);

// The same type, mode and link target; for files also the same size and time.
bool LooksSame(const Node& first, const Node& second);

std::string ChildPath(std::string_view directory, std::string_view name);
std::string DirectoryPart(std::string_view path);
std::string NamePart(std::string_view path);
bool IsAtOrUnder(std::string_view path, std::string_view directory);

// Fails on a link, and never blocks on a FIFO.
Result<UniqueFd> OpenRegularAt(int directory, const std::string& name);
Result<std::vector<DirectoryEntry>> ListAt(int directory);

// A directory whose content may be hostile: nothing is reached through a link or "..".
class Tree {
 public:
  static Result<Tree> Open(const std::string& absolute_path);
  Result<Tree> Subtree(std::string_view path) const;

  int fd() const { return root_.get(); }
  const std::string& path() const { return path_; }

  Result<UniqueFd> OpenDirectory(std::string_view path) const;
  Result<UniqueFd> OpenRegular(std::string_view path) const;
  Result<std::string> Read(std::string_view path, size_t limit) const;
  Result<std::vector<DirectoryEntry>> List(std::string_view path) const;

 private:
  Tree(UniqueFd root, std::string path) : root_(std::move(root)), path_(std::move(path)) {}

  UniqueFd root_;
  std::string path_;
};

// True if the failure means that no directory or file is at that path.
bool IsAbsence(const Error& error);

}  // namespace safehouse
