#include "inventory/host/host.hpp"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "inventory/host/drives.hpp"
#include "inventory/host/fabric_manager.hpp"
#include "inventory/host/host_health.hpp"
#include "inventory/host/kernel_log.hpp"
#include "inventory/host/limits.hpp"
#include "inventory/host/numa.hpp"
#include "inventory/network/nics.hpp"
#include "inventory/pci/tree.hpp"
#include "os/files.hpp"

namespace gpuvet::inventory {
namespace {

Text read_virtualization(const Path& root, const Host& host) {
  if (contains(lower(host.kernel.value_or("")), "microsoft")) return std::string("WSL");
  const auto maker = lower(host.vendor.value_or("") + " " + host.model.value_or(""));
  const auto flags = read_keyed(root / "proc/cpuinfo", "flags");
  // Only x86 has a flag that says so. Cloud vendors' names stand on their bare-metal machines too.
  if (flags.known() && !contains(split(*flags, ' '), "hypervisor")) return std::string("none");
  for (const char* name : {"KVM", "QEMU", "VMware", "Xen", "VirtualBox", "Amazon EC2", "Google Compute Engine"}) {
    if (contains(maker, lower(name))) return std::string(name);
  }
  if (contains(maker, "virtual machine")) return std::string("Hyper-V");
  if (flags.known()) return std::string("virtual machine");
  if (host.vendor.known()) return std::string("none");
  return Unknown{Absence::not_supported, "neither the CPU nor the firmware says"};
}

/// By SMBIOS's numbers.
Chassis chassis_of(std::int64_t type) {
  if (std::ranges::count(std::array{8, 9, 10, 11, 14, 30, 31, 32}, type) > 0) return Chassis::portable;
  return std::ranges::count(std::array{3, 4, 5, 6, 7, 13, 15, 16, 35, 36}, type) > 0 ? Chassis::desktop
                                                                                     : Chassis::server;
}

std::string read_container(const Path& root) {
  if (present(root / "run/secrets/kubernetes.io")) return "Kubernetes";
  if (present(root / ".dockerenv")) return "Docker";
  if (present(root / "run/.containerenv")) return "Podman";
  if (present(root / ".singularity.d")) return "Apptainer";
  return read_text(root / "run/systemd/container").value_or("none");
}

/// Only the host's own process namespace has the kernel's threads, and hidepid hides those too.
bool sees_host_processes(const Path& root) { return read_text(root / "proc/2/comm").value_or("") == "kthreadd"; }

/// A scheduler hides GPUs through the job's control group. Logins and plain services have all.
Flag is_confined(const Path& root, const Host& host) {
  if (host.in_container()) return true;
  if (!sees_host_processes(root)) return Unknown{Absence::no_permission, "the host's processes are hidden from here"};
  const auto groups = lower(read_text(root / "proc/self/cgroup").value_or(""));
  return std::ranges::any_of(std::array{"slurm", "job", "pbs", "torque", "lsf", "condor", "sge", "docker", "kubepods",
                                        "libpod", "lxc", "machine.slice"},
                             [&](const char* owner) { return contains(groups, owner); });
}

/// Vendors ask for the system's serial number. Some set only that of the enclosure, and leave a placeholder in the
/// other.
Text read_chassis_serial(const Path& dmi) {
  const std::vector<std::string> placeholders{"",
                                              "0",
                                              "0123456789",
                                              "1234567890",
                                              "123456789",
                                              "default string",
                                              "n/a",
                                              "none",
                                              "not specified",
                                              "system serial number",
                                              "chassis serial number",
                                              "to be filled by o.e.m."};
  Text serial = Unknown{Absence::not_supported, "the firmware has none"};
  for (const char* file : {"product_serial", "chassis_serial"}) {
    auto text = read_text(dmi / file);
    if (text.known() && !contains(placeholders, lower(*text))) return text;
    if (!text.known() && text.why().kind == Absence::no_permission) serial = text;
  }
  return serial;
}

}  // namespace

/// "NVRM version: NVIDIA UNIX x86_64 Kernel Module  580.65.06  Sun Jul 27 ...", with other words for the open module.
Text read_module_version(const Path& root) {
  if (auto version = read_text(root / "sys/module/nvidia/version"); version.known()) return version;
  for (const auto& word : split(read_keyed(root / "proc/driver/nvidia/version", "NVRM version:").value_or(""), ' ')) {
    if (contains(word, ".") && word.find_first_not_of("0123456789.") == std::string::npos) return word;
  }
  return Unknown{Absence::not_supported, "the nvidia module is not loaded, or is hidden from here"};
}

Node reread_host(const Path& root, double patience_seconds) {
  const auto deadline = os::deadline_in(patience_seconds);
  const NicReader nics(root);
  const DriveReader drives(root);
  const auto health = read_host_health(root);
  auto log = read_kernel_log(root);
  return {.nics = nics.get(deadline),
          .kernel_log = std::move(log),
          .host_health = health.get(deadline).first,
          .drives = drives.get(deadline)};
}

Node read_host(const Path& root, double patience_seconds) {
  // First, as hwloc is set up through the environment, which no other thread may then be reading.
  Host processors;
  read_processors(root, processors);
  Node node = reread_host(root, patience_seconds);
  node.host = processors;
  auto& host = node.host;
  node.hostname = read_text(root / "proc/sys/kernel/hostname");
  host.os = read_keyed(root / "etc/os-release", "PRETTY_NAME=");
  host.kernel = read_text(root / "proc/sys/kernel/osrelease");
  if (utsname system{}; uname(&system) == 0) host.architecture = std::string(system.machine);
  const auto dmi = root / "sys/class/dmi/id";
  host.vendor = read_text(dmi / "sys_vendor");
  host.model = read_text(dmi / "product_name");
  host.firmware = read_text(dmi / "bios_version");
  host.serial = read_chassis_serial(dmi);
  host.virtualization = read_virtualization(root, host);
  host.container = read_container(root);
  host.confined = is_confined(root, host);
  host.uptime_seconds = read_count(root / "proc/uptime");
  host.boot_id = read_name(root / "proc/sys/kernel/random/boot_id");
  host.chassis = read_counter(dmi / "chassis_type").map(chassis_of);
  host.memory_bytes = read_kibibytes(root / "proc/meminfo", "MemTotal:");
  node.limits = read_limits(root, host);

  node.software.kernel_module = read_module_version(root);
  node.software.gpudirect_rdma = read_gpudirect(root);
  std::vector<std::string> devices;
  std::ranges::transform(node.nics, std::back_inserter(devices), &Nic::pci);
  std::ranges::transform(node.drives, std::back_inserter(devices), &Drive::pci);
  node.pci = read_pci_tree(root, devices);
  read_fabric_manager(root, sees_host_processes(root), node);
  for (const std::string file : {"dev/nvidiactl", "dev/nvidia-uvm"}) {
    if (faccessat(AT_FDCWD, (root / file).c_str(), R_OK | W_OK, AT_EACCESS) != 0 && errno == EACCES)
      node.software.blocked_device_files.push_back("/" + file);
  }
  return node;
}

std::optional<std::int64_t> page_cache_bytes(const Path& root, std::int64_t numa_node) {
  // Shared memory counts as files, and cannot be dropped.
  const auto files = numa_memory(root, numa_node, "FilePages");
  return files.known() ? std::optional(*files - numa_memory(root, numa_node, "Shmem").value_or(0)) : std::nullopt;
}

}  // namespace gpuvet::inventory
