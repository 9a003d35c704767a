// The kernel's lines among the files that `why` reads. Unlike `report`, it needs each fault with its own time, host and
// process, in order to join it to a rank. The messages themselves are those of formats/kernel_messages.hpp.
#pragma once

#include "formats/job/job_log.hpp"
#include "formats/kernel_messages.hpp"

namespace gpuvet::formats {

std::vector<std::string> kernel_line_patterns();

/// Whether the kernel or one of the system's services wrote the line.
bool is_system_line(std::string_view line);

class KernelLineReader {
 public:
  /// False if the line is none of the kernel's messages.
  bool add(std::string_view line, std::int64_t line_number, JobLog& log);
  /// Notes that the log covers a host, even if it shows no fault there.
  static void note_host(std::string_view line, JobLog& log);

 private:
  void add_fault(MachineFault fault, JobLog& log);

  KernelMessages messages_;
  /// By host, kind, device and code: the index of the latest such fault.
  std::map<std::tuple<std::string, KernelEventKind, std::string, int, bool>, std::size_t> latest_;
  /// By host: the faults since its driver was last loaded.
  std::map<std::string, std::vector<std::size_t>> since_reload_;
};

}  // namespace gpuvet::formats
