#include "formats/kernel_log.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"

namespace gpuvet::formats {

namespace {

constexpr std::string_view pcie_error_mark = "PCIe Bus Error: severity=";
constexpr std::size_t most_programs = 8;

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

std::vector<KernelEvent> parse_kernel_log(std::string_view records, double uptime_seconds) {
  std::vector<KernelEvent> events;
  for (const auto& record : split(records, '\n')) {
    const auto start = record.find(';');
    if (start == std::string::npos ||
        (!contains(record, "NVRM: ") && !contains(record, "SXid") && !contains(record, pcie_error_mark)))
      continue;
    const auto line = record.substr(start + 1, 300);
    if (line.starts_with("NVRM: loading NVIDIA")) {
      for (auto& event : events) event.before_reload = true;
    }
    const auto header = split(record.substr(0, start), ',');
    auto event = parse_event_line(line);
    if (!event || header.size() < 3) continue;
    event->age_seconds = std::clamp(uptime_seconds - std::strtod(header[2].c_str(), nullptr) / 1e6, 0.0, 1e9);
    event->time = time_now(-event->age_seconds);
    auto known = std::ranges::find_if(events, [&](const KernelEvent& other) { return other.same_source(*event); });
    if (known == events.end()) known = events.emplace(known);
    event->count = known->count + 1;
    event->recent_count = known->recent_count + (event->age_seconds <= recent_seconds ? 1 : 0);
    event->programs = known->programs;
    if (const auto program = program_in(event->text);
        !program.empty() && event->programs.size() < most_programs && !contains(event->programs, program))
      event->programs.push_back(program);
    *known = *event;
  }
  return events;
}

}  // namespace gpuvet::formats
