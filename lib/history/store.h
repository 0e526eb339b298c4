#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"
#include "safehouse/v1/history.pb.h"

// Where the means to undo are kept, out of every session's reach. In STATE/history/v1:
//
//   ID/            one session, undo or redo; made at its first change
//     log          HistoryRecords, each after its length as a varint
//     files/N      the bytes of one version, or of many small ones
//     whole        empty; removed when a record is lost, since removing needs no room
//   snapshot-KEY/  files/ holds a project's files as they are now, where writes cannot be seen
//   pending/       an undo or a redo that is under way
//   latest-undo    the id of the latest undo or redo, which locks this while it changes files
//   usage          about how many bytes all of this takes
//
// Whoever writes in a folder holds a lock on the folder.
namespace safehouse {

std::string HistoryStore(std::string_view state_directory);

inline constexpr std::string_view kPendingUndo = "pending";
inline constexpr std::string_view kLatestUndo = "latest-undo";

struct HistoryFolder {
  std::string path;
  v1::HistoryHeader header;
  int64_t changed_micros = 0;  // when the log was last written

  std::string SavedPath(uint64_t number) const { return Cat(path, "/files/", number); }
  Result<std::string> ReadSaved(const v1::HistoryVersion& version, size_t limit) const;
};

// Fails if the folder has no readable header.
Result<HistoryFolder> OpenHistory(const std::string& path);
// The most recently changed first.
std::vector<HistoryFolder> ListHistories(const std::string& store);

// Fails with EWOULDBLOCK while somebody writes in the folder.
Result<UniqueFd> LockHistoryFolder(const std::string& path);

// Removes the histories and snapshots that are past their age.
void RemoveExpiredHistories(const std::string& store);

// Appends to one history. It is for one thread at a time, except for `files`.
class HistoryWriter {
 public:
  static Result<HistoryWriter> Create(const std::string& path, const v1::HistoryHeader& header);

  int files() const { return files_.get(); }
  uint64_t size() const { return size_ + unwritten_.size(); }

  // The record waits for Flush.
  void Add(const v1::HistoryRecord& record);
  // On a failure the waiting records are lost, and the history says so from then on.
  Result<> Flush();
  void MarkIncomplete() const;
  void Unlock() const;

 private:
  UniqueFd folder_;
  UniqueFd files_;
  UniqueFd log_;
  uint64_t size_ = 0;
  std::string unwritten_;
};

}  // namespace safehouse
