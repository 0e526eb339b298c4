#include "lib/history/store.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <sys/file.h>

#include <array>

#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/history/records.h"
#include "lib/tree/bytes.h"
#include "lib/tree/system.h"

namespace safehouse {
namespace {

// For a snapshot, or a history without a header.
constexpr uint32_t kDaysWithoutHeader = 7;

}  // namespace

std::string HistoryStore(std::string_view state_directory) {
  return JoinPath(state_directory, "history/v1");
}

bool ReadHistoryRecord(google::protobuf::io::ZeroCopyInputStream& log, v1::HistoryRecord& record) {
  google::protobuf::io::CodedInputStream input(&log);
  int length = 0;
  std::string bytes;
  return input.ReadVarintSizeAsInt(&length) && length > 0 && input.ReadString(&bytes, length) &&
         record.ParseFromString(bytes);
}

Result<std::string> HistoryFolder::ReadSaved(const v1::HistoryVersion& version,
                                             size_t limit) const {
  if (!version.has_offset()) return ReadFile(SavedPath(version.saved()), limit);
  const UniqueFd file = TRY(OpenFile(SavedPath(version.saved()), O_RDONLY));
  std::string bytes =
      TRY(ReadAt(file.get(), version.offset(), std::min<uint64_t>(version.node().size(), limit)));
  if (bytes.size() != version.node().size()) return Fail("its saved version is cut short");
  return bytes;
}

Result<HistoryFolder> OpenHistory(const std::string& path) {
  const UniqueFd log = TRY(OpenFile(JoinPath(path, "log"), O_RDONLY));
  google::protobuf::io::FileInputStream input(log.get());
  v1::HistoryRecord first;
  if (!ReadHistoryRecord(input, first) || first.header().id().empty()) {
    return Fail(Cat(path, "/log is damaged"), "remove its folder");
  }
  const int64_t changed = ModifiedNanos(TRY(StatusOf(log.get()))) / 1000;
  return HistoryFolder{path, std::move(*first.mutable_header()), changed};
}

std::vector<HistoryFolder> ListHistories(const std::string& store) {
  std::vector<HistoryFolder> histories;
  for (const DirectoryEntry& entry : ListDirectory(store).value_or(std::vector<DirectoryEntry>())) {
    if (auto folder = OpenHistory(JoinPath(store, entry.name))) {
      histories.push_back(std::move(*folder));
    }
  }
  std::ranges::sort(histories, std::greater(), [](const HistoryFolder& one) {
    return std::pair(one.changed_micros, one.header.started_micros());
  });
  return histories;
}

Result<UniqueFd> LockHistoryFolder(const std::string& path) {
  UniqueFd folder = TRY(OpenFile(path, O_RDONLY | O_DIRECTORY));
  if (flock(folder.get(), LOCK_EX | LOCK_NB) != 0) return FailWithErrno("cannot lock", path);
  return folder;
}

void RemoveExpiredHistories(const std::string& store) {
  for (const DirectoryEntry& entry : ListDirectory(store).value_or(std::vector<DirectoryEntry>())) {
    const std::string path = JoinPath(store, entry.name);
    struct stat status {};
    if (entry.type != S_IFDIR || entry.name == kPendingUndo || stat(path.c_str(), &status) != 0) {
      continue;
    }
    const Result<HistoryFolder> history = OpenHistory(path);
    const int64_t changed = history ? history->changed_micros : ModifiedNanos(status) / 1000;
    const uint32_t days = history ? history->header.keep_days() : kDaysWithoutHeader;
    if (NowMicros() - changed < days * kMicrosPerDay) continue;
    if (const auto lock = LockHistoryFolder(path)) (void)RemoveTree(path);
  }
}

Result<HistoryWriter> HistoryWriter::Create(const std::string& path,
                                            const v1::HistoryHeader& header) {
  HistoryWriter writer;
  TRY(MakeDirectories(JoinPath(path, "files")));
  writer.folder_ = TRY(OpenFile(path, O_RDONLY | O_DIRECTORY));
  flock(writer.folder_.get(), LOCK_EX);
  writer.files_ = TRY(OpenFile(JoinPath(path, "files"), O_RDONLY | O_DIRECTORY));
  TRY(OpenFile(JoinPath(path, "whole"), O_WRONLY | O_CREAT));
  writer.log_ = TRY(OpenFile(JoinPath(path, "log"), O_WRONLY | O_CREAT | O_APPEND));
  v1::HistoryRecord first;
  *first.mutable_header() = header;
  writer.Add(first);
  TRY(writer.Flush());
  return writer;
}

void HistoryWriter::Add(const v1::HistoryRecord& record) {
  std::array<uint8_t, 10> length{};
  uint8_t* end = google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(
      record.ByteSizeLong(), length.data());
  unwritten_.append(length.data(), end);
  (void)record.AppendToString(&unwritten_);
}

Result<> HistoryWriter::Flush() {
  Result<> written = WriteAll(log_.get(), unwritten_);
  if (written) {
    size_ += unwritten_.size();
  } else {
    MarkIncomplete();
    // Anything after a torn record would be unreadable.
    if (ftruncate(log_.get(), static_cast<off_t>(size_)) != 0) log_.Reset();
  }
  unwritten_.clear();
  return written;
}

void HistoryWriter::MarkIncomplete() const { unlinkat(folder_.get(), "whole", 0); }

void HistoryWriter::Unlock() const { flock(folder_.get(), LOCK_UN); }

}  // namespace safehouse
