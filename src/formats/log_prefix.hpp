// What stands before a message in a log: the time, the host and the sender, as dmesg, journalctl, syslog and
// /dev/kmsg write them. Any other text may stand among them.
#pragma once

#include <optional>
#include <string_view>

namespace gpuvet::formats {

/// A date that has no year is put in this leap year.
constexpr int placeholder_year = 2000;

struct LogPrefix {
  /// Only the kernel's own lines give it.
  std::string_view host;
  /// Seconds since 1970 of the time as it is printed. The time zone is not applied.
  std::optional<double> date;
  bool has_year = true;
  std::optional<int> utc_offset_seconds;
  std::optional<double> since_boot;
  /// A program wrote the line, and not the kernel.
  bool from_program = false;
};

LogPrefix parse_log_prefix(std::string_view prefix);

/// Whether the line is one of a kernel log or a syslog, whatever its message is.
bool is_log_line(std::string_view line);
/// The prefix of such a line. This is many times slower than is_log_line().
std::optional<LogPrefix> prefix_of_log_line(std::string_view line);

/// The first full date and time in the text, such as "Thu Nov 14 07:00:02 UTC 2024". The time zone is not applied.
std::optional<double> parse_clock(std::string_view text);

/// "6,3964,206764307,-;text", as /dev/kmsg gives it.
struct KmsgRecord {
  double since_boot = 0;
  std::string_view message;
};
std::optional<KmsgRecord> parse_kmsg_record(std::string_view record);

}  // namespace gpuvet::formats
