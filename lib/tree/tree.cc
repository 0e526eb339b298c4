#include "lib/tree/tree.h"

#include "lib/base/paths.h"
#include "lib/tree/bytes.h"
#include "lib/tree/system.h"

namespace safehouse {
namespace {

constexpr int kDirectoryFlags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

}  // namespace

Node NodeFrom(const struct stat& status) {
  Node node;
  // A link's own permissions mean nothing, and on macOS follow the umask.
  node.set_mode(S_ISLNK(status.st_mode) ? S_IFLNK | 0777U : status.st_mode & (S_IFMT | 0777U));
  if (S_ISREG(status.st_mode)) node.set_size(static_cast<uint64_t>(status.st_size));
  node.set_modified_nanos(ModifiedNanos(status));
  return node;
}

Result<Node> InspectAt(int directory, const std::string& name) {
  struct stat status {};
  if (fstatat(directory, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    if (errno == ENOENT) return Node();
    return FailWithErrno("cannot examine", name);
  }
  Node node = NodeFrom(status);
  if (IsLink(node)) node.set_link_target(ReadLink(name, directory).value_or(""));
  return node;
}

bool LooksSame(const Node& first, const Node& second) {
  if (first.mode() != second.mode() || first.link_target() != second.link_target()) return false;
  return !IsFile(first) ||
         (first.size() == second.size() && first.modified_nanos() == second.modified_nanos());
}

std::string ChildPath(std::string_view directory, std::string_view name) {
  return directory.empty() || name.empty() ? Cat(directory, name) : Cat(directory, '/', name);
}

std::string DirectoryPart(std::string_view path) {
  const size_t slash = path.rfind('/');
  return std::string(slash == std::string_view::npos ? "" : path.substr(0, slash));
}

std::string NamePart(std::string_view path) { return std::string(BaseName(path)); }

bool IsAtOrUnder(std::string_view path, std::string_view directory) {
  return directory.empty() || IsWithin(path, directory);
}

Result<UniqueFd> OpenRegularAt(int directory, const std::string& name) {
  UniqueFd file(
      openat(directory, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file) return FailWithErrno("cannot open", name);
  if (!S_ISREG(TRY(StatusOf(file.get())).st_mode)) return Fail(Cat(name, " is no regular file"));
  return file;
}

Result<std::vector<DirectoryEntry>> ListAt(int directory) {
  UniqueFd own(openat(directory, ".", kDirectoryFlags));
  if (!own) return FailWithErrno("cannot list a directory");
  return ListDirectory(std::move(own));
}

Result<Tree> Tree::Open(const std::string& absolute_path) {
  UniqueFd root = TRY(OpenFile(absolute_path, kDirectoryFlags));
  return Tree(std::move(root), absolute_path);
}

Result<Tree> Tree::Subtree(std::string_view path) const {
  UniqueFd root = TRY(OpenDirectory(path));
  return Tree(std::move(root), ChildPath(path_, path));
}

Result<UniqueFd> Tree::OpenDirectory(std::string_view path) const {
  UniqueFd current;
  if (path.find("..") == std::string_view::npos) current = OpenDirectoryAtOnce(root_.get(), path);
  if (current) return current;
  for (const std::string_view part : Split(path, '/')) {
    if (part == "..") return FailWithCode(EINVAL, Cat("cannot open ", path));
    const std::string name(part.empty() ? "." : part);
    current.Reset(openat(current ? current.get() : root_.get(), name.c_str(), kDirectoryFlags));
    if (!current) {
      const int code = errno;
      return FailWithCode(code, Cat("cannot open ", ChildPath(path_, path)));
    }
  }
  return current;
}

Result<UniqueFd> Tree::OpenRegular(std::string_view path) const {
  const UniqueFd parent = TRY(OpenDirectory(DirectoryPart(path)));
  return Explained(OpenRegularAt(parent.get(), NamePart(path)), "in ",
                   ChildPath(path_, DirectoryPart(path)));
}

Result<std::string> Tree::Read(std::string_view path, size_t limit) const {
  const UniqueFd file = TRY(OpenRegular(path));
  return Explained(ReadAll(file.get(), limit), "cannot read ", path);
}

Result<std::vector<DirectoryEntry>> Tree::List(std::string_view path) const {
  UniqueFd directory = TRY(OpenDirectory(path));
  return ListDirectory(std::move(directory));
}

bool IsAbsence(const Error& error) {
  return error.system_code == ENOENT || error.system_code == ENOTDIR || error.system_code == ELOOP;
}

}  // namespace safehouse
