#include "sandbox/warden/history/versions.h"

#include "lib/base/paths.h"
#include "lib/tree/bytes.h"
#include "lib/tree/system.h"

namespace safehouse {
namespace {

// Editors have git refresh its index all the time, and only its entries tell that from a change.
constexpr size_t kLargestMergedIndex = 16 * kMebibyte;

}  // namespace

Sighting::Sighting(int in_folder, std::string with_name)
    : folder(in_folder), name(std::move(with_name)) {
  struct stat status {};
  if (folder < 0 || fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return;
  node = NodeFrom(status);
  links = status.st_nlink;
  stamp = {.inode = status.st_ino, .mode = status.st_mode};
  if (IsDirectory(node)) return;
  stamp.size = node.size();
  stamp.modified_nanos = node.modified_nanos();
  stamp.changed_nanos = ChangedNanos(status);
  if (IsLink(node)) node.set_link_target(ReadLink(name, folder).value_or(""));
}

std::optional<v1::HistoryVersion> DescribeOutcome(SessionHistory& history, std::string_view path,
                                                  const Node& node, int file, const Stamp& before,
                                                  const Saved& saved_before) {
  v1::HistoryVersion after;
  *after.mutable_node() = node;
  const bool is_index = BaseName(path) == "index" && path.find(".git/") != std::string_view::npos;
  if (!IsFile(node) || node.size() > (is_index ? kLargestMergedIndex : kLargestMergedFile)) {
    return after;
  }
  const Result<std::string> bytes = ReadAt(file, 0, node.size());
  if (!bytes) return after;
  if (saved_before.number != 0 && before.size == node.size() &&
      (before.mode & 0777U) == PermissionsOf(node) && history.HasSaved(saved_before, *bytes)) {
    return std::nullopt;
  }
  after.set_digest(StableDigest(*bytes));
  if (saved_before.number != 0 && (is_index || !Contains(*bytes, '\0')))
    history.SaveBytes(*bytes, after);
  return after;
}

}  // namespace safehouse
