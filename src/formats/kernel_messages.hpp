// The kernel's messages that matter to gpuvet, found anywhere in a line. Live runs and saved logs share this table.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/pattern.hpp"
#include "model/health.hpp"

namespace gpuvet::formats {

/// A PCI address with its domain, as part of a pattern.
inline const std::string pci_address_pattern = R"([[:xdigit:]]{1,8}:[[:xdigit:]]{2}:[[:xdigit:]]{2}(?:\.\d)?)";

struct KernelMessage {
  /// gpu_uuid, gpu_serial: the driver gives that of the GPU at `event.pci`, in `event.text`.
  /// mounted: the file system on `event.part` is mounted again. preamble: the next lines say what is wrong.
  enum class Kind { fault, driver_loaded, boot, mounted, gpu_uuid, gpu_serial, preamble };
  Kind kind = Kind::fault;
  /// What stands before the message, for parse_log_prefix(). It points into the line.
  std::string_view prefix;
  /// Its `count` is the number of errors that the line stands for.
  KernelEvent event;
  /// The process that an Xid names.
  std::optional<std::int64_t> pid;
  /// The N of "caused by previous Xid N".
  std::optional<int> earlier_xid;
  /// It usually follows another line about the same fault, and is then not counted again.
  bool is_echo = false;
  /// The driver prints it while it loads, just before it says that it has loaded.
  bool at_probe = false;
  /// Some firmware leaves this machine check in the banks at every boot.
  bool harmless_at_boot = false;
};

struct KernelMessageRule {
  std::string pattern;
  std::string_view sample;
  /// Fills in the message. False if the line turns out to be none that matters.
  bool (*read)(const Match&, KernelMessage&);
};
const PatternTable<KernelMessageRule>& kernel_message_table();

/// Give it the lines of one log in order, because some messages span several lines.
class KernelMessages {
 public:
  std::optional<KernelMessage> parse(std::string_view line);

 private:
  /// The GPU that the line above named.
  std::string announced_gpu_;
};

}  // namespace gpuvet::formats
