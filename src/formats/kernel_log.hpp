// The kernel log's lines about faults.
#pragma once

#include <string_view>
#include <vector>

#include "model/health.hpp"

namespace gpuvet::formats {

/// Gathers lines into events.
class KernelLog {
 public:
  /// Whether a line, with or without what a log puts before it, is worth adding.
  static bool may_matter(std::string_view line);

  static bool is_event(std::string_view message);

  /// All events so far were before a reboot.
  void mark_reboot();
  /// Lines come oldest first, as the kernel wrote them. `at_boot`: it is of the boot's first minute.
  void add(std::string_view message, double age_seconds, const std::string& time, bool at_boot);
  const std::vector<KernelEvent>& events() const { return events_; }

 private:
  std::vector<KernelEvent> events_;
};

/// From records as /dev/kmsg gives them: "level,number,microseconds since boot,flags;text".
std::vector<KernelEvent> parse_kernel_log(std::string_view records, double uptime_seconds);

/// Of the same records, those of NVIDIA's drivers and those about faults, as dmesg prints them.
std::string gpu_log_lines(std::string_view records);

}  // namespace gpuvet::formats
