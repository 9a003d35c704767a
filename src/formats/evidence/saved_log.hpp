// A kernel log as dmesg, journalctl, syslog or /dev/kmsg wrote it.
#pragma once

#include <deque>
#include <map>
#include "formats/evidence/piece.hpp"
#include "formats/kernel_log.hpp"

namespace gpuvet::formats {

struct LogLine {
  std::string_view host, message;
  /// As the line gives them. A date with no year is put in a leap year.
  std::optional<double> date, since_boot;
  bool has_year = true;
  /// False for the line of a program, which still shows how far the log goes.
  bool from_kernel = true;
};

/// Empty for a line that is no log's.
std::optional<LogLine> parse_log_line(std::string_view line);

/// "Thu Nov 14 07:00:02 2024", with or without a zone before the year. The zone is not read.
std::optional<double> parse_clock(const std::string& text);

class SavedLog {
 public:
  void add(const LogLine& line);
  /// What came so far was before a reboot.
  void mark_reboot();

  /// Ages count from its last line, or from `clock` where the log has dates and that is later.
  Piece finish(std::optional<double> clock);

  /// Other programs write times before their lines too.
  bool has_kernel_lines() const { return has_kernel_lines_; }

  /// A bug report adds earlier boots after the present one.
  bool is_of_an_earlier_boot = false;

 private:
  struct Entry {
    std::string message;
    std::optional<double> time;
    bool at_boot = false;
    int boot = 0;
  };
  void settle(std::size_t count, double end);

  std::deque<Entry> entries_;
  KernelLog log_;
  std::map<std::string, std::string> uuids_;
  std::optional<double> last_;
  /// What is added to each time, where the year has turned or the seconds have started again.
  double shift_ = 0;
  bool has_kernel_lines_ = false, dated_ = false, has_year_ = true;
  int boot_ = 0, settled_boot_ = 0;
};

}  // namespace gpuvet::formats
