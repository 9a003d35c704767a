// The faults in one saved log, with their times. How old they are is only known once every file has been read, because
// another file may show a later time than the log's end.
#pragma once

#include <map>
#include <tuple>

#include "formats/kernel_log.hpp"
#include "formats/log_prefix.hpp"
#include "model/input.hpp"

namespace gpuvet::formats {

/// A report quotes this many of the lines that it did not understand, for each file.
constexpr std::size_t max_quoted_lines = 20;

class SavedLog {
 public:
  /// How the lines of a log give their time. Lines of different kinds cannot be compared, and go to different logs.
  enum class Clock { none, since_boot, date_without_year, date };
  static Clock clock_of(const LogPrefix& prefix);

  explicit SavedLog(Clock clock, bool is_of_an_earlier_boot = false)
      : clock_(clock), is_of_an_earlier_boot_(is_of_an_earlier_boot) {}
  Clock clock() const { return clock_; }

  /// Whether a line is from well before the last one, on a clock that only runs forwards, and not from a new boot.
  bool is_out_of_order(const LogPrefix& prefix) const;
  /// Moves on to the time of the next line. What is added next has that time.
  void advance(const LogPrefix& prefix);
  void add(KernelMessage message, const Source& source);
  /// A line that looks like a fault, and that no reader understood.
  void add(UnreadLine line);
  /// What came so far was before a reboot.
  void mark_reboot();

  struct Contents {
    std::vector<KernelEvent> events;
    /// By PCI address.
    std::map<std::string, std::string> uuids, serials;
    /// Those that are recent, and no part of a fault that was understood.
    std::vector<UnreadLine> unread;
    std::int64_t unread_count = 0;
  };
  /// Ages count from the last line, or from `now` if the log has dates and that is later.
  Contents contents(std::optional<double> now) const;

 private:
  /// A message, and its repeats of the next minute.
  struct Entry {
    KernelMessage message;
    double first_time = 0, last_time = 0;
    bool at_boot = false;
  };
  struct UnreadEntry {
    UnreadLine line;
    double time = 0;
    std::int64_t count = 1;
    /// How many entries stand before it.
    std::size_t place = 0;
  };
  using FaultKey = std::tuple<KernelEventKind, std::string, std::optional<std::string>, int, bool, bool, int>;

  double end_time(std::optional<double> now) const;
  std::string time_as_shown(double time) const;
  void add_unread_lines(double end, Contents& contents) const;

  Clock clock_;
  /// A bug report adds earlier boots after the present one.
  bool is_of_an_earlier_boot_;
  std::vector<Entry> entries_;
  /// The latest entry of each fault since the last boot or driver load.
  std::map<FaultKey, std::size_t> latest_;
  std::vector<UnreadEntry> unread_;
  std::map<std::string, std::string> uuids_, serials_;
  std::optional<double> time_;
  double end_ = 0;
  /// What is added to each time, where the year has turned or the seconds have started again.
  double shift_ = 0;
  bool at_boot_ = false, has_file_system_error_ = false;
};

}  // namespace gpuvet::formats
