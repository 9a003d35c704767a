#include "inventory/host/drives.hpp"
#include "os/files.hpp"

namespace gpuvet::inventory {

namespace {

/// Drives give absolute zero, or the largest number, for what they lack.
Count read_celsius(const Path& file, std::int64_t least) {
  constexpr std::int64_t most = 200;
  auto degrees = read_counter(file).map([](auto thousandths) { return (thousandths + 500) / 1000; });
  if (degrees.known() && (*degrees < least || *degrees > most))
    return Unknown{Absence::not_supported, "the drive gives none"};
  return degrees;
}

/// Before Linux 5.10 the sensors belong to the PCI function.
Path sensors_of(const Path& controller) {
  for (const auto& folder : {controller, controller / "hwmon", controller / "device/hwmon"}) {
    for (const auto& name : os::list_folder(folder)) {
      if (name.starts_with("hwmon") && name != "hwmon") return folder / name;
    }
  }
  return controller;
}

void read_temperature(const Path& controller, Drive& drive) {
  constexpr std::int64_t least_limit_c = 45;
  const auto sensors = sensors_of(controller);
  drive.temperature_c = read_celsius(sensors / "temp1_input", 0);
  drive.warning_c = read_celsius(sensors / "temp1_max", least_limit_c);
  drive.critical_c = read_celsius(sensors / "temp1_crit", least_limit_c);
  drive.temperature_alarm = read_counter(sensors / "temp1_alarm").map([](auto alarm) { return alarm == 1; });
}

/// Each namespace is a block device in the controller's folder. Its size is in units of 512 bytes, whatever its
/// sectors.
Count read_capacity(const Path& controller) {
  constexpr std::int64_t unit_bytes = 512, most_units = std::int64_t{1} << 44U;
  Count bytes;
  for (const auto& name : os::list_folder(controller)) {
    if (!name.starts_with("nvme")) continue;
    const auto units = read_counter(controller / name / "size");
    if (units.known() && *units < most_units) bytes = bytes.value_or(0) + unit_bytes * *units;
  }
  return bytes;
}

}  // namespace

DriveReader::DriveReader(const Path& root) {
  for (const auto& name : os::list_folder(root / "sys/class/nvme")) {
    const auto folder = root / "sys/class/nvme" / name;
    const auto identify = [folder](Drive& drive) {
      drive.model = read_name(folder / "model");
      drive.firmware = read_name(folder / "firmware_rev");
      drive.capacity_bytes = read_capacity(folder);
      drive.state = read_word(folder / "state",
                              {"live", "new", "resetting", "connecting", "deleting", "deleting (no io)", "dead"});
    };
    const auto ask = [folder](Drive& drive) {
      if (drive.state.value_or("live") == "live" && !drive.pci.empty()) read_temperature(folder, drive);
    };
    drives_.push_back({Drive{name, pci_function_at(folder / "device")}, {identify, ask}});
  }
}

std::vector<Drive> DriveReader::get(os::Deadline deadline) const {
  std::vector<Drive> drives;
  for (const auto& reader : drives_) {
    const auto [drive, answered] = reader.get(deadline);
    drives.emplace_back(drive).answers = answered;
  }
  return drives;
}

}  // namespace gpuvet::inventory
