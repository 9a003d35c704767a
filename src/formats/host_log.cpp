#include "formats/host_log.hpp"
#include <algorithm>
#include <cstdlib>
#include "base/text.hpp"

namespace gpuvet::formats {

namespace {

using Kind = KernelEventKind;

bool has_any(const std::string& line, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(line, part); });
}

/// What follows `mark`, up to any of `ends`.
std::string after_mark(const std::string& line, std::string_view mark, const char* ends) {
  const auto at = line.find(mark);
  if (at == std::string::npos) return "";
  const auto start = at + mark.size();
  return line.substr(start, line.find_first_of(ends, start) - start);
}

KernelEvent host_event(Kind kind, const std::string& part, bool fatal, const std::string& line) {
  return {.kind = kind,
          .count = 1,
          .fatal = fatal,
          .text = line,
          .part = part.empty() ? std::nullopt : std::optional(part)};
}

///     EDAC MC1: 128 CE memory read error on CPU_SrcID#0_MC#1_Chan#0_DIMM#0 (channel:0 ...)
std::optional<KernelEvent> parse_edac(const std::string& line) {
  const auto words = split(line, ' ');
  if (words.size() < 4 || (words[3] != "CE" && words[3] != "UE")) return std::nullopt;
  auto event = host_event(Kind::memory_error, "mc" + after_mark(line, "EDAC MC", ":"), words[3] == "UE", line);
  event.count = std::clamp(std::strtol(words[2].c_str(), nullptr, 10), 0L, 1'000'000'000L);
  return event.count > 0 ? std::optional(event) : std::nullopt;
}

///     mce: [Hardware Error]: CPU 17: Machine Check: 0 Bank 0: 9000004000010005
///     [Hardware Error]: CPU:17 (19:1:1) MC27_STATUS[Over|CE|MiscV|-|-|-|SyndV|-|-|-]: 0xd82000000002080b
/// The bits are those of MCi_STATUS, in Intel's manual, volume 3, "Machine-Check Architecture".
std::optional<KernelEvent> parse_machine_check(const std::string& line, bool at_boot) {
  const auto status = std::strtoull(line.c_str() + line.rfind(' '), nullptr, 16);
  const auto bit = [&](unsigned place) { return (status >> place) % 2 == 1; };
  if (!bit(63)) return std::nullopt;
  // Some firmware leaves errors that were never enabled in the banks at every boot.
  const bool uncorrected = bit(61) && (bit(60) || !at_boot);
  // A memory controller's error is reported by a CPU that has no part in it. AMD's have a code of their own.
  const bool of_memory = (status & 0xef80U) == 0x80 || (contains(line, "ECC|") && (status & 0xffffU) == 0x11b);
  const auto cpu = "cpu" + after_mark(line, contains(line, "CPU:") ? "CPU:" : "CPU ", " :");
  return host_event(of_memory ? Kind::memory_error : Kind::machine_check, of_memory ? "" : cpu, uncorrected, line);
}

std::optional<KernelEvent> parse_hardware_error(const std::string& line, bool at_boot) {
  if (contains(line, "Machine check events logged")) return host_event(Kind::machine_check_notice, "", false, line);
  if (contains(line, "]: CPU") && has_any(line, {" Bank ", "_STATUS["})) return parse_machine_check(line, at_boot);
  // {1}[Hardware Error]: event severity: recoverable
  const auto severity = after_mark(line, "event severity: ", " ");
  if (severity != "corrected" && severity != "recoverable" && severity != "fatal") return std::nullopt;
  auto event = host_event(Kind::firmware_error, "", severity == "fatal", line);
  event.code = severity == "corrected" ? 0 : 1;
  return event;
}

std::optional<KernelEvent> parse_card_error(const std::string& line) {
  const bool fatal = has_any(line, {"health compromised", "Fatal error", "health recovery failed"});
  if (!fatal && !contains(line, "Port module event[error]")) return std::nullopt;
  auto event = host_event(Kind::card_error, "", fatal, line);
  event.pci = lower(after_mark(line, "mlx5_core ", " "));
  if (event.pci.ends_with(':')) event.pci.pop_back();
  return event;
}

std::optional<KernelEvent> parse_drive_error(const std::string& line) {
  const bool fatal = has_any(line, {"Disabling device after reset failure", "Removing after probe failure"});
  if (!fatal && !has_any(line, {"timeout, reset controller", "controller is down; will reset"})) return std::nullopt;
  return host_event(Kind::drive_error, after_mark(line, "nvme ", ":"), fatal, line);
}

///     EXT4-fs (nvme0n1): Remounting filesystem read-only
///     BTRFS info (device sda2): forced readonly
std::string file_system_device(const std::string& line) {
  if (!line.starts_with("EXT4-fs ") && !line.starts_with("XFS (") && !line.starts_with("BTRFS ")) return "";
  return after_mark(line, contains(line, "(device ") ? "(device " : "(", " ):");
}

}  // namespace

std::optional<KernelEvent> parse_host_line(const std::string& line, bool at_boot) {
  if (line.starts_with("EDAC MC")) return parse_edac(line);
  if (contains(line, "[Hardware Error]: ")) return parse_hardware_error(line, at_boot);
  if (line.starts_with("Memory failure: ") && contains(line, "recovery action for"))
    return host_event(Kind::poisoned_page, "", false, line);
  if (contains(line, "above threshold, cpu clock"))
    return host_event(Kind::cpu_throttled, "cpu" + after_mark(line, "CPU", ":"), false, line);
  if (line.starts_with("mlx5_core ")) return parse_card_error(line);
  if (line.starts_with("nvme nvme")) return parse_drive_error(line);
  // A loop device or a volume that is taken away stops too, and so does XFS when a user asks it to.
  const auto device = file_system_device(line);
  if (!device.empty() && !device.starts_with("loop") && !contains(line, "User initiated") &&
      has_any(line,
              {"Remounting filesystem read-only", "Shutting down filesystem", "has been shut down", "forced readonly"}))
    return host_event(Kind::file_system_error, device, true, line);
  return std::nullopt;
}

std::string mounted_device(const std::string& line) {
  return has_any(line, {"): mounted filesystem", "): Ending clean mount", "): Ending recovery"})
             ? file_system_device(line)
             : "";
}

}  // namespace gpuvet::formats
