#include "lib/history/budget.h"

#include <sys/file.h>
#include <sys/statvfs.h>

#include <array>
#include <bit>
#include <filesystem>

#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/history/store.h"
#include "lib/tree/bytes.h"
#include "lib/tree/system.h"

namespace safehouse {
namespace {

constexpr size_t kUsageDigits = 20;
constexpr size_t kRanks = 129;

// Something that could be removed. The higher its rank, the sooner it goes.
struct Removable {
  std::string path;
  uint64_t cost = 0;
  size_t rank = 0;
};

// Returns what the store takes in all. There may be a million files, so none is remembered.
uint64_t ForEachRemovable(const std::string& store, std::string_view spared, int64_t now_micros,
                          const std::function<void(const Removable&)>& visit) {
  uint64_t total = 0;
  const auto weigh = [&](const std::string& path) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) return Removable{path};
    const uint64_t cost = CostOfSaving(static_cast<uint64_t>(status.st_size));
    const auto age = static_cast<uint64_t>(
        std::max<int64_t>(now_micros - ChangedNanos(status) / 1000, 0) / kMicrosPerSecond);
    total += cost;
    return Removable{path, cost, static_cast<size_t>(std::bit_width(cost) + std::bit_width(age))};
  };
  for (const DirectoryEntry& entry : ListDirectory(store).value_or(std::vector<DirectoryEntry>())) {
    // The spared one is not counted either, or all else would go to make room for it.
    if (entry.type != S_IFDIR || entry.name == kPendingUndo || entry.name == spared) continue;
    const std::string folder = JoinPath(store, entry.name);
    Removable log = weigh(JoinPath(folder, "log"));
    const bool is_in_use = !LockHistoryFolder(folder);
    // A snapshot that is in use holds what the next accident will need.
    const bool is_spared = is_in_use && log.cost == 0;
    std::error_code error;
    for (std::filesystem::directory_iterator file(JoinPath(folder, "files"), error), end;
         !error && file != end; file.increment(error)) {
      const Removable saved = weigh(file->path().string());
      // The log goes after its files, which are of no use without it.
      log.rank = std::min(log.rank, saved.rank - 1);
      if (!is_spared) visit(saved);
    }
    log.path = folder;
    if (!is_in_use && log.cost != 0) visit(log);
  }
  return total;
}

// Returns what the store takes afterwards.
uint64_t Prune(const std::string& store, std::string_view spared, uint64_t max_bytes,
               uint64_t disk_shortfall) {
  const int64_t now = NowMicros();
  std::array<uint64_t, kRanks> by_rank{};
  uint64_t total = ForEachRemovable(store, spared, now, [&](const Removable& one) {
    by_rank.at(std::min(one.rank, kRanks - 1)) += one.cost;
  });
  // With room to spare, so that the next save does not start another search.
  uint64_t excess = std::max(disk_shortfall, total - std::min(total, max_bytes / 10 * 9));
  if (excess == 0) return total;
  size_t cut = kRanks - 1;
  for (; cut > 0 && by_rank.at(cut) < excess; --cut) excess -= by_rank.at(cut);
  ForEachRemovable(store, spared, now, [&](const Removable& one) {
    if (one.rank < cut || (one.rank == cut && excess == 0) || !RemoveTree(one.path)) return;
    if (one.rank == cut) excess -= std::min(excess, one.cost);
    total -= std::min(total, one.cost);
  });
  return total;
}

}  // namespace

uint64_t CostOfSaving(uint64_t size) { return std::max<uint64_t>(size, 4096); }

int64_t SpareBytes(const std::string& path) {
  struct statvfs disk {};
  if (statvfs(path.c_str(), &disk) != 0 || disk.f_blocks == 0) return INT64_MAX;
  const uint64_t block = disk.f_frsize;
  const uint64_t reserve = std::min<uint64_t>(256 * kMebibyte, disk.f_blocks * block / 20);
  return static_cast<int64_t>(disk.f_bavail * block) - static_cast<int64_t>(reserve);
}

UniqueFd LockHistoryBudget(const std::string& store) {
  UniqueFd counter = OpenFile(JoinPath(store, "usage"), O_RDWR | O_CREAT).value_or(UniqueFd());
  flock(counter.get(), LOCK_EX);
  return counter;
}

void KeepHistoryWithinBudget(const std::string& store, uint64_t added_bytes, uint64_t max_bytes,
                             std::string_view spared) {
  const UniqueFd counter = LockHistoryBudget(store);
  const auto counted = ParseInteger(Trim(ReadAt(counter.get(), 0, kUsageDigits).value_or("")));
  uint64_t usage = static_cast<uint64_t>(counted.value_or(0)) + added_bytes;
  const int64_t spare = SpareBytes(store);
  if (!counted || usage > max_bytes || spare < 0) {
    // An undo frees nothing while its record is kept, so the next session sees to the disk.
    const bool frees_disk = spare < 0 && spared.empty();
    usage = Prune(store, spared, max_bytes, frees_disk ? static_cast<uint64_t>(-2 * spare) : 0) +
            (spared.empty() ? 0 : added_bytes);
  }
  std::string text = Cat(usage);
  text.resize(kUsageDigits, ' ');
  (void)WriteAt(counter.get(), 0, text);
}

}  // namespace safehouse
