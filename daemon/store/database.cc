#include "daemon/store/database.h"

#include <sqlite3.h>

#include "lib/base/strings.h"

namespace safehouse {
namespace {

// SQLite reads a null pointer as NULL, and an empty view may have one.
const char* NeverNull(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

int BindValue(sqlite3_stmt* statement, int index, const SqlValue& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    return sqlite3_bind_text64(statement, index, NeverNull(*text), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  if (const auto* blob = std::get_if<Blob>(&value)) {
    return sqlite3_bind_blob64(statement, index, NeverNull(blob->bytes), blob->bytes.size(),
                               SQLITE_STATIC);
  }
  return sqlite3_bind_null(statement, index);
}

}  // namespace

bool SqlRow::IsNull(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

int64_t SqlRow::Integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view SqlRow::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

Result<std::unique_ptr<Database>> Database::Open(const std::string& path, bool read_only) {
  std::unique_ptr<Database> database(new Database);
  database->path_ = path;
  const int mode = read_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  if (sqlite3_open_v2(path.c_str(), &database->handle_, mode | SQLITE_OPEN_NOMUTEX, nullptr) != 0) {
    return database->LastError();
  }
  sqlite3_busy_timeout(database->handle_, 2000);
  return database;
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

Failure Database::LastError() {
  const std::string cause = Cat("cannot use the database ", path_, ": ", sqlite3_errmsg(handle_));
  const int code = sqlite3_errcode(handle_) & 0xFF;
  const int system_code = code == SQLITE_IOERR || code == SQLITE_CANTOPEN  //
                              ? sqlite3_system_errno(handle_)
                              : 0;
  if (code == SQLITE_FULL || system_code == ENOSPC || system_code == EDQUOT) {
    return Failure(Error{cause, "free some disk space", ENOSPC});
  }
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    is_damaged_ = true;
    return Failure(Error{cause, "try again: the daemon sets it aside and starts anew", EBADMSG});
  }
  if (code == SQLITE_BUSY) return Fail(cause, "close the other program that has it open");
  return Fail(cause, "check the file's permissions, and the free space on its disk");
}

Result<> Database::RunScript(const std::string& sql) {
  if (sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr) != 0) return LastError();
  return {};
}

Result<> Database::Scan(std::string_view sql, const SqlValues& values,
                        const std::function<Result<bool>(const SqlRow&)>& visit) {
  auto prepared = statements_.find(sql);
  if (prepared == statements_.end()) {
    sqlite3_stmt* fresh = nullptr;
    if (sqlite3_prepare_v2(handle_, sql.data(), static_cast<int>(sql.size()), &fresh, nullptr) !=
        0) {
      return LastError();
    }
    prepared = statements_.emplace(sql, fresh).first;
  }
  if (sqlite3_stmt_busy(prepared->second) != 0) return Fail(Cat("query within itself: ", sql));
  const auto rewind = [](sqlite3_stmt* used) {
    sqlite3_reset(used);
    sqlite3_clear_bindings(used);
  };
  const std::unique_ptr<sqlite3_stmt, decltype(rewind)> statement(prepared->second, rewind);
  int index = 0;
  for (const SqlValue& value : values) {
    if (BindValue(statement.get(), ++index, value) != SQLITE_OK) return LastError();
  }
  int status = SQLITE_ROW;
  while ((status = sqlite3_step(statement.get())) == SQLITE_ROW) {
    if (!TRY(visit(SqlRow(statement.get())))) return {};
  }
  if (status != SQLITE_DONE) return LastError();
  return {};
}

Result<> Database::ForEach(std::string_view sql, const SqlValues& values,
                           const std::function<void(const SqlRow&)>& visit) {
  return Scan(sql, values, [&](const SqlRow& row) -> Result<bool> {
    visit(row);
    return true;
  });
}

Result<> Database::Execute(std::string_view sql, const SqlValues& values) {
  return ForEach(sql, values, [](const SqlRow&) {});
}

int Database::RowsChanged() const { return sqlite3_changes(handle_); }

Result<Strings> Database::QueryColumn(std::string_view sql, const SqlValues& values) {
  Strings column;
  TRY(ForEach(sql, values, [&](const SqlRow& row) { column.emplace_back(row.Bytes(0)); }));
  return column;
}

Result<int64_t> Database::QueryInteger(std::string_view sql, const SqlValues& values) {
  int64_t number = 0;
  TRY(Scan(sql, values, [&](const SqlRow& row) -> Result<bool> {
    number = row.Integer(0);
    return false;
  }));
  return number;
}

Result<std::optional<std::string>> Database::QueryBytes(std::string_view sql,
                                                        const SqlValues& values) {
  std::optional<std::string> bytes;
  TRY(Scan(sql, values, [&](const SqlRow& row) -> Result<bool> {
    if (!row.IsNull(0)) bytes = row.Bytes(0);
    return false;
  }));
  return bytes;
}

}  // namespace safehouse
