#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lib/base/result.h"

struct sqlite3;
struct sqlite3_stmt;

namespace safehouse {

struct Blob {
  std::string_view bytes;
};

// A parameter, bound to a `?`. Text may hold any bytes.
using SqlValue = std::variant<std::nullptr_t, int64_t, std::string_view, Blob>;
using SqlValues = std::vector<SqlValue>;

// Valid only during the callback that receives it.
class SqlRow {
 public:
  explicit SqlRow(sqlite3_stmt* statement) : statement_(statement) {}

  bool IsNull(int column) const;
  int64_t Integer(int column) const;
  std::string_view Bytes(int column) const;  // text or blob

 private:
  sqlite3_stmt* statement_;
};

// One SQLite connection, for one thread at a time. Statements are prepared once and kept.
// Fails with ENOSPC on a full disk and with EBADMSG on a damaged file.
class Database {
 public:
  static Result<std::unique_ptr<Database>> Open(const std::string& path, bool read_only = false);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // True once SQLite has met damage through this connection.
  bool is_damaged() const { return is_damaged_; }

  // Several statements, without parameters.
  Result<> RunScript(const std::string& sql);

  Result<> Execute(std::string_view sql, const SqlValues& values = {});

  int RowsChanged() const;  // by the latest statement

  Result<> ForEach(std::string_view sql, const SqlValues& values,
                   const std::function<void(const SqlRow&)>& visit);
  // Stops when `visit` returns false or fails.
  Result<> Scan(std::string_view sql, const SqlValues& values,
                const std::function<Result<bool>(const SqlRow&)>& visit);

  // The first column of the first row: 0 or nothing if there is none, or it is NULL.
  Result<int64_t> QueryInteger(std::string_view sql, const SqlValues& values = {});
  Result<std::optional<std::string>> QueryBytes(std::string_view sql, const SqlValues& values = {});
  // The first column of every row.
  Result<Strings> QueryColumn(std::string_view sql, const SqlValues& values = {});

 private:
  Database() = default;
  Failure LastError();

  std::string path_;
  bool is_damaged_ = false;
  sqlite3* handle_ = nullptr;
  std::map<std::string, sqlite3_stmt*, std::less<>> statements_;
};

}  // namespace safehouse
