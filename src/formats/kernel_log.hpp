// Gathers the kernel's messages about faults into events, one for each kind, device and code.
#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "formats/kernel_messages.hpp"

namespace gpuvet::formats {

/// The lines of one fault follow each other within this time.
constexpr double same_fault_seconds = 60;

/// Adds the programs and the TPCs that `more` has struck, up to a limit.
void add_victims(KernelEvent& kept, const KernelEvent& more);

class KernelLog {
 public:
  struct When {
    double age_seconds = 0;
    /// As the report shows it.
    std::string text;
    /// Within the first minute of a boot.
    bool at_boot = false;
  };

  /// Messages come oldest first.
  void add(const KernelMessage& message, const When& when);
  /// All events so far were before a reboot.
  void mark_reboot();
  const std::vector<KernelEvent>& events() const { return events_; }

 private:
  void add_event(KernelEvent event, const When& when, bool is_echo, bool at_probe);

  std::vector<KernelEvent> events_;
  /// The places in `events_` of the failures of the driver load that is under way.
  std::set<std::size_t> of_this_load_;
};

/// From the records of /dev/kmsg.
std::vector<KernelEvent> parse_kernel_log(std::string_view records, double uptime_seconds);

/// Of the same records, those of NVIDIA's drivers and those about faults, as dmesg prints them.
std::string gpu_log_lines(std::string_view records);

}  // namespace gpuvet::formats
