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
  // Sets a damaged database aside and starts a new one. Refuses, untouched, one that a newer
  // version wrote.
  static Result<std::unique_ptr<Store>> Open(const std::string& state_directory);

  // Runs `work(database, arguments...)` in one durable transaction, which is rolled back if that
  // fails, and returns its Result. Writers take turns; do not nest them.
  template <typename... Call>
  auto Write(const Call&... work_and_arguments) {
    return Run(&Store::WriteTransaction, work_and_arguments...);
  }

  // The same with one consistent view to read. Never waits for a writer.
  template <typename... Call>
  auto Query(const Call&... work_and_arguments) {
    return Run(&Store::ReadTransaction, work_and_arguments...);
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
  using Work = std::function<Result<>(Database&)>;

  template <typename Function, typename... Arguments>
  auto Run(Result<> (Store::*transact)(const Work&), const Function& work,
           const Arguments&... arguments) {
    std::invoke_result_t<Function&, Database&, const Arguments&...> result;
    const Result<> outcome = (this->*transact)([&](Database& database) -> Result<> {
      result = work(database, arguments...);
      return result ? Result<>() : Failure(result.error());
    });
    if (!outcome) result = Failure(outcome.error());
    return result;
  }
  Result<> WriteTransaction(const Work& work);
  Result<> ReadTransaction(const Work& work);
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
