#pragma once

#include <google/protobuf/io/zero_copy_stream.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/history/store.h"

// A history, read back.
namespace safehouse {

// False at the end of the log, and at a torn record.
bool ReadHistoryRecord(google::protobuf::io::ZeroCopyInputStream& log, v1::HistoryRecord& record);

struct RecordedChange {
  v1::HistoryChange record;
  std::optional<v1::HistoryVersion> after;  // absent if it is not over, or its warden was killed
  bool is_undone = false;

  // Says only that something was not saved.
  bool IsGap() const { return record.kind() >= v1::HistoryChange::LEFT_OUT; }
  bool IsMove() const { return !record.destination().empty(); }
};

struct History : HistoryFolder {
  std::map<uint32_t, v1::HistoryStep> steps;
  std::vector<RecordedChange> changes;  // in order, without those that changed nothing
  bool is_whole = true;
  bool is_running = false;

  // The part of `file` below the git directory that holds it; absent if none does.
  std::optional<std::string_view> PathInGit(std::string_view file) const;
};

// `all` is ListHistories' answer, whose undos and redos say which changes are undone.
Result<History> ReadHistory(const HistoryFolder& folder, const std::vector<HistoryFolder>& all);

// True if a redo among `all` has taken this undo back.
bool IsRedone(const HistoryFolder& undo, const std::vector<HistoryFolder>& all);

}  // namespace safehouse
