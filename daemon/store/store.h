#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "daemon/store/database.h"
#include "lib/base/strings.h"

namespace safehouse {

// The daemon's database, for any thread. Its schema is migrations/NNN_name.sql, applied in order.
class Store {
 public:
  using Work = std::function<Result<>(Database&)>;

  // Sets a damaged database aside and starts a new one. Refuses, untouched, one that a newer
  // version wrote.
  static Result<std::unique_ptr<Store>> Open(const std::string& state_directory);

  // One durable transaction, rolled back if `work` fails. Writers take turns; do not nest them.
  Result<> Write(const Work& work);

  // One consistent view. Never waits for a writer.
  Result<> Read(const Work& work);

  // As Read, for an `answer` that returns a Result with a value.
  template <typename Answer>
  auto Query(Answer answer) -> decltype(answer(std::declval<Database&>())) {
    decltype(answer(std::declval<Database&>())) result;
    TRY(Read([&](Database& database) -> Result<> {
      result = answer(database);
      return result ? Result<>() : Failure(result.error());
    }));
    return result;
  }

  // `notify` is called after each committed Write, on the writing thread, with no lock held. Add
  // these while the daemon starts.
  void OnCommit(std::function<void()> notify);

  // Gives free pages and the write-ahead log back to the file system.
  Result<> Shrink();

  // Where Open put a damaged database, or empty.
  const std::string& just_set_aside() const { return just_set_aside_; }
  // Every damaged database in the state directory.
  Strings SetAsideFiles() const;

  // `react` is called when damage comes to light after Open. The next Open sets the file aside.
  void OnDamage(std::function<void()> react) { on_damage_ = std::move(react); }

 private:
  Result<> Transact(Database& database, const char* begin, const Work& work);

  std::string path_;
  std::string just_set_aside_;
  std::function<void()> on_damage_;
  std::mutex writer_mutex_;
  std::vector<std::function<void()>> on_commit_;
  std::unique_ptr<Database> writer_;
  std::mutex readers_mutex_;
  std::vector<std::unique_ptr<Database>> idle_readers_;
};

}  // namespace safehouse
