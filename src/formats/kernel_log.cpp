#include "formats/kernel_log.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.hpp"
#include "formats/host_log.hpp"

namespace gpuvet::formats {

namespace {

constexpr std::string_view pcie_error_mark = "PCIe Bus Error: severity=";
constexpr std::size_t most_programs = 8, longest_line = 300;
// Far more than the devices of any machine, times their kinds of error.
constexpr std::size_t most_events = 4096;

/// The driver leaves out the function, and old ones the "PCI:".
std::string event_address(std::string text) {
  if (text.starts_with("PCI:")) text.erase(0, 4);
  text = lower(text.substr(0, text.find_first_of(" )")));
  while (text.ends_with(':')) text.pop_back();
  return contains(text, ".") ? text : text + ".0";
}

///     nvidia 0000:3b:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID)
std::optional<KernelEvent> parse_pcie_error(const std::string& line) {
  const auto words = split(line, ' ');
  if (words.size() < 2 || !contains(line, pcie_error_mark)) return std::nullopt;
  return KernelEvent{.kind = KernelEventKind::pcie_error,
                     .pci = event_address(words[1]),
                     .code = contains(line, "severity=Correct") ? 0 : 1,
                     .fatal = contains(line, "(Fatal)"),
                     .text = line};
}

/// "pid=7, name=python, Ch 00000008". It is empty where the driver did not know.
std::string program_in(const std::string& text) {
  const auto start = text.find("name=");
  const auto name = start == std::string::npos ? "" : text.substr(start + 5, text.find(',', start) - start - 5);
  return contains(name, "<unknown>") ? "" : name;
}

///     NVRM: Xid (PCI:0000:9b:00): 119, pid=...
///     nvidia-nvswitch3: SXid (PCI:0000:c1:00.0): 20034, Fatal, Link 30 ...
///     NVRM: GPU 0000:3b:00.0: RmInitAdapter failed! (0x62:0x65:1859)
std::optional<KernelEvent> parse_event_line(const std::string& line) {
  if (line.starts_with("NVRM: GPU ") && contains(line, "RmInitAdapter failed")) {
    return KernelEvent{.kind = KernelEventKind::init_failed, .pci = event_address(line.substr(10)), .text = line};
  }
  if (auto error = parse_pcie_error(line)) return error;
  const bool on_switch = line.starts_with("nvidia-nvswitch") && contains(line, ": SXid (");
  const auto code = line.find("): ");
  if ((!on_switch && !line.starts_with("NVRM: Xid (")) || code == std::string::npos) return std::nullopt;
  char* rest = nullptr;
  const auto number = static_cast<int>(std::clamp(std::strtol(&line[code + 3], &rest, 10), 0L, 1'000'000L));
  const std::string text(trim(rest + (*rest == ',' ? 1 : 0)));
  // Each SXid comes with lines of raw data, which do not say how bad it is.
  if (on_switch && !contains(lower(text), "fatal")) return std::nullopt;
  return KernelEvent{.kind = on_switch ? KernelEventKind::sxid : KernelEventKind::xid,
                     .pci = event_address(line.substr(line.find('(') + 1)),
                     .code = number,
                     .fatal = text.starts_with("Fatal") || contains(text, " Fatal "),
                     .text = text};
}

}  // namespace

bool KernelLog::may_matter(std::string_view line) {
  constexpr auto marks = std::to_array<std::string_view>({"NVRM: ", "SXid", pcie_error_mark, "EDAC MC",
                                                          "[Hardware Error]", "Memory failure", "cpu clock",
                                                          "mlx5_core ", "nvme nvme", "EXT4-fs ", "XFS (", "BTRFS "});
  return std::ranges::any_of(marks, [&](std::string_view mark) { return contains(line, mark); });
}

bool KernelLog::is_event(std::string_view message) {
  if (!may_matter(message)) return false;
  const std::string line(message.substr(0, longest_line));
  return parse_event_line(line) || parse_host_line(line, false);
}

void KernelLog::mark_reboot() {
  for (auto& event : events_) event.before_reload = true;
}

void KernelLog::add(std::string_view message, double age_seconds, const std::string& time, bool at_boot) {
  const std::string line(message.substr(0, longest_line));
  const bool reloaded = line.starts_with("NVRM: loading NVIDIA");
  if (const auto mounted = mounted_device(line); reloaded || !mounted.empty()) {
    for (auto& event : events_)
      event.before_reload |= reloaded ? event.kind <= KernelEventKind::pcie_error : event.part == mounted;
  }
  auto event = parse_event_line(line);
  if (!event) event = parse_host_line(line, at_boot);
  if (!event) return;
  auto known = std::ranges::find_if(events_, [&](const KernelEvent& other) { return other.same_source(*event); });
  if (known == events_.end() && events_.size() == most_events) return;
  if (known == events_.end()) known = events_.emplace(known);
  const auto errors = std::max<std::int64_t>(event->count, 1);
  event->age_seconds = age_seconds;
  event->time = time;
  event->count = known->count + errors;
  event->recent_count = known->recent_count + (age_seconds <= recent_seconds ? errors : 0);
  event->programs = known->programs;
  if (const auto program = program_in(event->text);
      !program.empty() && event->programs.size() < most_programs && !contains(event->programs, program))
    event->programs.push_back(program);
  *known = *event;
}

std::vector<KernelEvent> parse_kernel_log(std::string_view records, double uptime_seconds) {
  KernelLog log;
  for (const auto& record : split(records, '\n')) {
    const auto start = record.find(';');
    if (start == std::string::npos || !KernelLog::may_matter(record)) continue;
    const auto header = split(record.substr(0, start), ',');
    if (header.size() < 3) continue;
    const double since_boot = std::strtod(header[2].c_str(), nullptr) / 1e6;
    const double age = std::clamp(uptime_seconds - since_boot, 0.0, 1e9);
    log.add(std::string_view(record).substr(start + 1), age, time_now(-age), since_boot < 60);
  }
  return log.events();
}

std::string gpu_log_lines(std::string_view records) {
  std::string lines;
  for (const auto& record : split(records, '\n')) {
    const auto end = record.find(';');
    const auto fields = split(std::string_view(record).substr(0, end), ',');
    if (end == std::string::npos || fields.size() < 3) continue;
    const auto message = record.substr(end + 1);
    if (contains(message, "NVRM") || contains(message, "nvidia") || KernelLog::is_event(message))
      lines += fmt::format("[{:12.6f}] {}\n", std::strtod(fields[2].c_str(), nullptr) / 1e6, message);
  }
  return lines;
}

}  // namespace gpuvet::formats
