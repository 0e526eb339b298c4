#include "cli/changes/helper/contents.h"

#include "lib/tree/bytes.h"
#include "lib/tree/tree.h"

namespace safehouse::copy {

Contents::Contents(UniqueFd file)
    : file_(std::move(file)), end_(static_cast<uint64_t>(lseek(file_.get(), 0, SEEK_END))) {}

Result<> Contents::Keep(std::string_view bytes, v1::CopyEntry& entry) {
  entry.set_is_kept(true);
  entry.set_kept_offset(end_.fetch_add(bytes.size()));
  entry.mutable_node()->set_size(bytes.size());
  return Explained(WriteAt(file_.get(), entry.kept_offset(), bytes), "cannot keep ", entry.path());
}

Result<std::string> Contents::Read(const v1::CopyEntry& entry) const {
  const size_t size = std::min<size_t>(entry.node().size(), kLargestKeptFile);
  std::string bytes = TRY(ReadAt(file_.get(), entry.kept_offset(), size));
  if (bytes.size() == entry.node().size()) return bytes;
  return Fail(Cat("the starting content of ", entry.path(), " is damaged"));
}

}  // namespace safehouse::copy
