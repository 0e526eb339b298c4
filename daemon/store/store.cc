#include "daemon/store/store.h"

#include <cstdio>

#include "lib/base/clock.h"
#include "lib/base/embedded.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"

namespace safehouse {
namespace {

constexpr std::string_view kSetAsidePrefix = "damaged-";
constexpr size_t kIdleReadersKept = 2;

// Checking every page would make each start as slow as the log is long. So damage is acted on
// when it is met, and this file carries the news to the next start.
std::string DamageMarkerPath(const std::string& path) { return path + "-is-damaged"; }

// Through a read-only connection, since closing a writable one would change the file.
Result<int64_t> StoredSchemaVersion(const std::string& path) {
  if (FileType(path) == 0) return 0;
  const std::unique_ptr<Database> database = TRY(Database::Open(path, true));
  return database->QueryInteger("PRAGMA user_version");
}

Result<std::unique_ptr<Database>> OpenAndMigrate(const std::string& path) {
  const std::vector<EmbeddedFile> migrations = EmbeddedMigrations();
  const auto stored = static_cast<uint64_t>(TRY(StoredSchemaVersion(path)));
  if (stored > migrations.size()) {
    return Fail(Cat(path, " was written by a newer Safehouse (schema ", stored, "; this one knows ",
                    migrations.size(), ")"),
                "upgrade Safehouse, or set SAFEHOUSE_STATE_DIR to another directory");
  }
  if (FileType(DamageMarkerPath(path)) != 0) return FailWithCode(EBADMSG, path);
  std::unique_ptr<Database> database = TRY(Database::Open(path));
  if (stored == 0) TRY(database->RunScript("PRAGMA auto_vacuum = INCREMENTAL"));
  // FULL, because a spool is removed as soon as its last events are committed.
  TRY(database->RunScript(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
      "PRAGMA journal_size_limit = 4194304; SELECT count(*) FROM sqlite_master"));
  if (stored < migrations.size()) {
    std::string script = "BEGIN IMMEDIATE;\n";
    for (size_t next = stored; next < migrations.size(); ++next) script += migrations[next].content;
    TRY(database->RunScript(Cat(script, ";PRAGMA user_version = ", migrations.size(), ";COMMIT")));
  }
  return database;
}

Result<std::string> SetAside(const std::string& path) {
  std::string time = FormatTimestamp(NowMicros());
  std::erase(time, ':');
  const std::string kept = JoinPath(ParentOf(path), Cat(kSetAsidePrefix, time, ".db"));
  for (const std::string suffix : {"-wal", "-shm", ""}) {
    if (rename((path + suffix).c_str(), (kept + suffix).c_str()) != 0 && errno != ENOENT) {
      return FailWithErrno("cannot set aside the damaged database", path, "move it elsewhere");
    }
  }
  unlink(DamageMarkerPath(path).c_str());
  return kept;
}

}  // namespace

Result<std::unique_ptr<Store>> Store::Open(const std::string& state_directory) {
  auto store = std::make_unique<Store>();
  store->path_ = JoinPath(state_directory, "safehouse.db");
  Result<std::unique_ptr<Database>> writer = OpenAndMigrate(store->path_);
  if (!writer && writer.error().system_code == EBADMSG) {
    store->just_set_aside_ = TRY(SetAside(store->path_));
    writer = OpenAndMigrate(store->path_);
  }
  store->writer_ = TRY(std::move(writer));
  return store;
}

Result<> Store::Transact(Database& database, const char* begin, const Work& work) {
  Result<> outcome = [&]() -> Result<> {
    TRY(database.Execute(begin));
    TRY(work(database));
    return database.Execute("COMMIT");
  }();
  // The kernel has these pages too, and an idle daemon would hold them for good.
  (void)database.RunScript("PRAGMA shrink_memory");
  if (outcome) return outcome;
  (void)database.Execute("ROLLBACK");  // SQLite may have done so already
  if (database.is_damaged() && OpenFile(DamageMarkerPath(path_), O_WRONLY | O_CREAT) &&
      on_damage_) {
    on_damage_();
  }
  return outcome;
}

Result<> Store::WriteTransaction(const Work& work) {
  std::unique_lock lock(writer_mutex_);
  TRY(Transact(*writer_, "BEGIN IMMEDIATE", work));
  const std::vector<std::function<void()>> listeners = on_commit_;
  lock.unlock();
  for (const auto& notify : listeners) notify();
  return {};
}

void Store::OnCommit(std::function<void()> notify) {
  const std::lock_guard lock(writer_mutex_);
  on_commit_.push_back(std::move(notify));
}

Result<> Store::ReadTransaction(const Work& work) {
  std::unique_ptr<Database> reader;
  if (const std::lock_guard lock(readers_mutex_); !idle_readers_.empty()) {
    reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  if (!reader) {
    reader = TRY(Database::Open(path_, true));
    TRY(reader->RunScript("PRAGMA cache_size = -512"));
  }
  Result<> outcome = Transact(*reader, "BEGIN", work);
  const std::lock_guard lock(readers_mutex_);
  if (idle_readers_.size() < kIdleReadersKept) idle_readers_.push_back(std::move(reader));
  return outcome;
}

Result<> Store::Shrink() {
  const std::lock_guard lock(writer_mutex_);
  if (writer_->is_damaged()) return {};
  return writer_->RunScript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)");
}

Strings Store::SetAsideFiles() const {
  Strings files;
  const std::string directory(ParentOf(path_));
  for (const auto& entry : ListDirectory(directory).value_or(std::vector<DirectoryEntry>())) {
    if (entry.name.starts_with(kSetAsidePrefix) && entry.name.ends_with(".db")) {
      files.push_back(JoinPath(directory, entry.name));
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace safehouse
