// Owners for SQLite's handles. Every failure is a DatabaseError.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

struct sqlite3;
struct sqlite3_stmt;

namespace gpuvet::history {

struct DatabaseError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The rows of one statement. It is reset when this goes.
class Rows {
 public:
  explicit Rows(sqlite3_stmt* statement);

  /// False after the last.
  bool next();
  double number(int column) const;
  std::int64_t whole(int column) const;
  std::string text(int column) const;

 private:
  friend class Database;
  void bind(int place, double value);
  void bind(int place, std::int64_t value);
  void bind(int place, const std::string& value);

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

class Database {
 public:
  /// With no file it is in memory. A transaction that is open when this goes is undone.
  Database(const std::optional<std::string>& file, bool create);

  void script(const char* statements);
  /// `sql` is a literal. Only one Rows of it may be open at a time.
  template <class... Values>
  Rows query(const char* sql, const Values&... values) {
    Rows rows(prepared(sql));
    [[maybe_unused]] int place = 0;
    (rows.bind(++place, values), ...);
    return rows;
  }
  template <class... Values>
  void run(const char* sql, const Values&... values) {
    query(sql, values...).next();
  }
  /// The first column of the first row, or 0.
  template <class... Values>
  std::int64_t whole(const char* sql, const Values&... values) {
    auto rows = query(sql, values...);
    return rows.next() ? rows.whole(0) : 0;
  }

 private:
  sqlite3_stmt* prepared(const char* sql);

  std::string file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace gpuvet::history
