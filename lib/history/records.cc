#include "lib/history/records.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>

#include <set>

#include "lib/base/files.h"
#include "lib/base/paths.h"

namespace safehouse {
namespace {

std::set<uint64_t> UndoneChanges(const std::string& id, const std::vector<HistoryFolder>& all) {
  std::set<uint64_t> undone;
  for (const HistoryFolder& undo : all) {
    for (const v1::HistoryHeader::Reversal& reversal : undo.header.reverses()) {
      if (reversal.history() != id || IsRedone(undo, all)) continue;
      undone.insert(reversal.changes().begin(), reversal.changes().end());
    }
  }
  return undone;
}

bool IsPlainPath(const std::string& path) {
  return path.starts_with('/') && NormalizePath(path) == path;
}

}  // namespace

std::optional<std::string_view> History::PathInGit(std::string_view file) const {
  for (const std::string& directory : header.git_directories()) {
    if (IsWithin(file, directory)) return RelativeTo(file, directory);
  }
  const size_t at = file.rfind("/.git/");
  if (at == std::string_view::npos) return std::nullopt;
  return file.substr(at + 6);
}

bool IsRedone(const HistoryFolder& undo, const std::vector<HistoryFolder>& all) {
  return std::ranges::any_of(all, [&](const HistoryFolder& redo) {
    return Contains(Mapped(redo.header.reverses(), &v1::HistoryHeader::Reversal::history),
                    undo.header.id());
  });
}

Result<History> ReadHistory(const HistoryFolder& folder, const std::vector<HistoryFolder>& all) {
  History history{folder};
  history.is_running = !LockHistoryFolder(folder.path);
  const UniqueFd log = TRY(OpenFile(JoinPath(folder.path, "log"), O_RDONLY));
  google::protobuf::io::FileInputStream input(log.get(), 65536);
  std::map<uint64_t, RecordedChange> changes;
  int64_t intact_bytes = 0;
  for (v1::HistoryRecord record; ReadHistoryRecord(input, record);
       intact_bytes = input.ByteCount()) {
    if (record.has_step()) history.steps[record.step().number()] = record.step();
    if (record.has_change()) changes[record.change().number()].record.Swap(record.mutable_change());
    const auto change = changes.find(record.outcome().change());
    if (change == changes.end()) continue;
    change->second.after = record.outcome().after();
    if (record.outcome().changed_nothing()) changes.erase(change);
  }
  history.is_whole = FileType(JoinPath(folder.path, "whole")) != 0 &&
                     (history.is_running || intact_bytes == lseek(log.get(), 0, SEEK_END));
  const std::set<uint64_t> undone = UndoneChanges(folder.header.id(), all);
  for (auto& [number, change] : changes) {
    const v1::HistoryChange& record = change.record;
    if (!IsPlainPath(record.path()) || (change.IsMove() && !IsPlainPath(record.destination()))) {
      history.is_whole = false;
      continue;
    }
    // A step's own record may be among the lost ones.
    v1::HistoryStep& step = history.steps[record.step()];
    step.set_number(record.step());
    if (step.time_micros() == 0) step.set_time_micros(record.time_micros());
    change.is_undone = undone.contains(number);
    history.changes.push_back(std::move(change));
  }
  return history;
}

}  // namespace safehouse
