// NVMe drives and file systems.
#include <fmt/format.h>
#include "base/text.hpp"
#include "verdict/machine/part_findings.hpp"

namespace gpuvet::verdict {

namespace {

// As in leptonai/gpud. A file system under the second size, such as /boot, holds no job's files.
constexpr std::int64_t least_free_bytes = 500 << 20, least_working_bytes = std::int64_t{4} << 30U;

void judge_drive_heat(const Drive& drive, PartFindings& found) {
  if (!drive.temperature_c.known()) return;
  const auto now = *drive.temperature_c;
  if (now >= drive.critical_c.value_or(now + 1)) {
    found.add(drive.name, code.drive_hot, Severity::fail,
              fmt::format("it is at {} C, and its critical temperature is {} C", now, *drive.critical_c));
  } else if (now >= drive.warning_c.value_or(now + 1)) {
    found.add(drive.name, code.drive_hot, Severity::warn,
              fmt::format("it is at {} C, and slows down from {} C", now, *drive.warning_c));
  } else if (drive.temperature_alarm.value_or(false)) {
    found.add(drive.name, code.drive_hot, Severity::warn, fmt::format("its temperature alarm is on, at {} C", now));
  }
}

void judge_drive_link(const Node& node, const Drive& drive, PartFindings& found) {
  const auto words = degraded_link(node, drive.pci);
  if (words.empty()) return;
  const auto is_alike = [&](const Drive& other) { return other.model.value_or("") == drive.model.value_or(""); };
  const auto differs = [&](const Drive& other) { return is_alike(other) && degraded_link(node, other.pci) != words; };
  // A backplane may give all its bays two lanes, and a PC's second slot often has no more. Neither port says so.
  const bool by_design =
      node.host.chassis.value_or(Chassis::server) != Chassis::server ||
      (std::ranges::count_if(node.drives, is_alike) > 1 && std::ranges::none_of(node.drives, differs));
  found.add(drive.name, code.drive_link, by_design ? Severity::info : Severity::warn, words);
}

bool is_dead(const Drive& drive) {
  return drive.state.value_or("") == "dead" || drive.state.value_or("").starts_with("deleting");
}

void judge_drive(const Node& node, const Drive& drive, PartFindings& found) {
  if (is_dead(drive))
    return found.add(drive.name, code.drive_failed, Severity::fail, "its state is " + *drive.state,
                     drive.pci.empty() ? Remedy::retest : Remedy::replace);
  if (!drive.answers) {
    found.add(drive.name, code.drive_failed, Severity::warn, "it did not answer in time", Remedy::retest);
    found.not_seen(drive.name, "drives", "it did not answer");
  } else if (!drive.state.known()) {
    found.not_seen(drive.name, "drives", drive.state.why().text());
  } else if (*drive.state != "live") {
    found.add(drive.name, code.drive_failed, Severity::warn, "its state is " + *drive.state, Remedy::retest);
  }
  judge_drive_heat(drive, found);
  judge_drive_link(node, drive, found);
}

void judge_drive_log(const Node& node, PartFindings& found) {
  const auto events = events_of(node, KernelEventKind::drive_error);
  for (const auto& event : events) {
    const auto drive = std::ranges::find(node.drives, event.part, &Drive::name);
    const bool is_listed = drive != node.drives.end();
    const auto ended_it = [&](const KernelEvent& other) { return other.fatal && other.part == event.part; };
    if ((is_listed && is_dead(*drive)) || (!event.fatal && std::ranges::any_of(events, ended_it))) continue;
    // A drive that was disabled leaves the list, and stays away however long ago that was.
    const bool gone = event.fatal && !is_listed && (is_current(event) || node.host.uptime_seconds.known());
    found.add(event.part.value_or(""), code.drive_failed,
              gone                ? Severity::fail
              : is_current(event) ? Severity::warn
                                  : Severity::info,
              fmt::format("the kernel log has, {}: {}", occurrence(event), event.text),
              gone ? Remedy::replace : Remedy::service);
  }
}

void judge_file_systems(const Node& node, PartFindings& found) {
  const auto& systems = node.host_health.file_systems;
  if (systems.why().kind == Absence::error) found.not_seen("local disks", "file systems", systems.why().detail);
  auto events = events_of(node, KernelEventKind::file_system_error);
  for (const auto& system : systems.value_or({})) {
    const auto stopped_it = [&](const KernelEvent& event) {
      return event.part == system.device && !event.before_reload;
    };
    const auto errors = system.errors.value_or(0);
    if (std::erase_if(events, stopped_it) > 0 || system.stopped || (system.read_only && errors > 0)) {
      found.add(system.device, code.disk_stopped, Severity::fail,
                fmt::format("the file system at {} takes no more writes, after an error", system.mount_point));
    } else if (errors > 0) {
      found.add(system.device, code.disk_stopped, Severity::info,
                fmt::format("the file system at {} has recorded {} error(s) since its last check", system.mount_point,
                            errors));
    } else if (!system.read_only && system.total_bytes.value_or(0) >= least_working_bytes &&
               system.free_bytes.value_or(least_free_bytes) < least_free_bytes) {
      found.add(system.device, code.disk_full, Severity::warn,
                fmt::format("the file system at {} has {} free", system.mount_point, byte_size(*system.free_bytes)));
    }
  }
  // These are mounted anew, or not here.
  for (const auto& event : events)
    found.add(event.part.value_or(""), code.disk_stopped,
              !is_current(event)                       ? Severity::info
              : event.before_reload || systems.known() ? Severity::warn
                                                       : Severity::fail,
              fmt::format("the kernel log has, {}: {}", occurrence(event), event.text));
}

}  // namespace

void judge_storage(const Node& node, PartFindings& found) {
  for (const auto& drive : node.drives) judge_drive(node, drive, found);
  judge_drive_log(node, found);
  judge_file_systems(node, found);
}

}  // namespace gpuvet::verdict
