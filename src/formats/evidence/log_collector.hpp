// Sorts the log lines that one file has of one host into SavedLogs.
#pragma once

#include <deque>

#include "formats/evidence/saved_log.hpp"

namespace gpuvet::formats {

class LogCollector {
 public:
  /// The log that a line with this prefix belongs to, moved on to the line's time. A `continuation` has no time of its
  /// own, and takes that of the line above.
  SavedLog& log_for(const LogPrefix& prefix, bool continuation = false);
  /// The line of a program is no evidence, but shows how far the log goes.
  void extend_to(const LogPrefix& prefix);
  /// The lines that follow are of another command, or of another section of a bug report.
  void start_new_logs(bool of_an_earlier_boot = false);
  void mark_reboot();

  /// Other programs print times before their lines too.
  bool has_kernel_lines = false;
  std::deque<SavedLog> logs;

 private:
  std::map<SavedLog::Clock, SavedLog*> open_;
  SavedLog* last_ = nullptr;
  bool of_an_earlier_boot_ = false;
};

}  // namespace gpuvet::formats
