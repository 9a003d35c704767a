// The machine around the GPUs. Member names are the report's field names.
#pragma once

#include <optional>
#include <string>
#include <vector>
#include "base/reading.hpp"

namespace gpuvet {

struct NumaNode {
  int node = 0;
  std::string cpus;
  Count memory_bytes;
  GPUVET_FIELDS(node, cpus, memory_bytes)
};

GPUVET_ENUM(Chassis, server, desktop, portable)

struct Host {
  Text os, kernel, architecture, vendor, model, firmware;
  /// The hypervisor and the container runtime; "none" where there is none.
  Text virtualization, container;
  Text cpu;
  Count sockets, cores, threads, memory_bytes;
  Reading<std::vector<NumaNode>> numa;
  /// Whether this process is in a container or a scheduler's job, either of which may hide GPUs from it.
  Flag confined;
  Count uptime_seconds;
  Reading<Chassis> chassis;
  /// It changes with each boot.
  Text boot_id;
  /// The serial number on the chassis. Only root may read it.
  Text serial;
  bool in_container() const { return container.value_or("none") != "none"; }
  bool in_virtual_machine() const { return virtualization.value_or("none") != "none"; }

  bool bare_metal() const { return virtualization.value_or("") == "none"; }
  GPUVET_FIELDS(os, kernel, architecture, vendor, model, firmware, virtualization, container, cpu, sockets, cores,
                threads, memory_bytes, numa, confined, uptime_seconds, chassis, boot_id, serial)
};

/// What this process may use. A limit is `unlimited` where there is none.
struct Limits {
  static constexpr std::int64_t unlimited = -1;
  /// The least of the host's, the control group's and the process's own.
  Real cpus;
  Count memory_bytes;
  Count shared_memory_bytes, locked_memory_bytes, open_files;
  /// Whether /dev/infiniband has a device for programs.
  Flag rdma_devices;
  /// The CPUs and the NUMA nodes of its cpuset, as lists such as "0-7,16-23".
  std::optional<std::string> allowed_cpus, allowed_memory_nodes;
  GPUVET_FIELDS(cpus, memory_bytes, shared_memory_bytes, locked_memory_bytes, open_files, rdma_devices, allowed_cpus,
                allowed_memory_nodes)
};

/// Its counts start at boot.
struct MemoryController {
  std::string name;
  Count corrected, uncorrected;
  /// The labels of the modules that have errors.
  std::vector<std::string> modules;
  GPUVET_FIELDS(name, corrected, uncorrected, modules)
};

/// The time for which heat has slowed a socket since boot.
struct SocketThrottling {
  /// The first of its CPUs.
  std::string cpu;
  Count milliseconds;
  std::optional<std::int64_t> milliseconds_under_load;
  GPUVET_FIELDS(cpu, milliseconds, milliseconds_under_load)
};

struct FileSystem {
  std::string mount_point, type;
  /// The kernel's name for its device, such as "nvme0n1p2".
  std::string device;
  /// Of the file system itself, and not of one mount of it. `stopped`: the kernel says that an error has made it so.
  bool read_only = false, stopped = false;
  Count errors, total_bytes, free_bytes;
  GPUVET_FIELDS(mount_point, type, device, read_only, stopped, errors, total_bytes, free_bytes)
};

struct HostHealth {
  Reading<std::vector<MemoryController>> memory_controllers;
  Count poisoned_bytes;
  /// Present and not online, less the second threads where SMT is off.
  Reading<std::vector<int>> offline_cpus;
  Text smt, governor;
  /// Those that a governor or a limit holds at their lowest clock.
  Reading<std::vector<int>> pinned_cpus;
  Reading<std::vector<SocketThrottling>> throttling;
  Reading<std::vector<FileSystem>> file_systems;
  GPUVET_FIELDS(memory_controllers, poisoned_bytes, offline_cpus, smt, governor, pinned_cpus, throttling, file_systems)
};

/// An NVMe controller.
struct Drive {
  std::string name;
  /// Empty for one that is reached over a network.
  std::string pci;
  Text model, firmware, state;
  /// The limits are its own.
  Count temperature_c, warning_c, critical_c;
  Flag temperature_alarm;
  /// False where a read did not end in time.
  bool answers = true;
  /// Of all its namespaces.
  Count capacity_bytes;
  GPUVET_FIELDS(name, pci, model, firmware, state, temperature_c, warning_c, critical_c, temperature_alarm, answers,
                capacity_bytes)
};

}  // namespace gpuvet
