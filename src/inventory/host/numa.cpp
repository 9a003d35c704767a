#include "inventory/host/numa.hpp"
#include "base/text.hpp"

#include <hwloc.h>

#include <array>
#include <cstdlib>
#include <memory>

namespace gpuvet::inventory {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

Topology load_topology(const Path& root, unsigned long flags) {
  // hwloc's plugins open OpenCL and X displays, which hang on a sick machine. Its x86 back end visits every CPU.
  setenv("HWLOC_PLUGINS_PATH", "", 1);
  setenv("HWLOC_COMPONENTS", "linux,stop", 1);
  setenv("HWLOC_HIDE_ERRORS", "2", 1);
  if (root != "/") setenv("HWLOC_FSROOT", root.c_str(), 1);
  hwloc_topology_t created = nullptr;
  if (hwloc_topology_init(&created) != 0) return {nullptr, hwloc_topology_destroy};
  Topology topology(created, hwloc_topology_destroy);
  hwloc_topology_set_flags(created, flags | HWLOC_TOPOLOGY_FLAG_NO_DISTANCES);
  hwloc_topology_set_cache_types_filter(created, HWLOC_TYPE_FILTER_KEEP_NONE);
  if (hwloc_topology_load(created) != 0) topology.reset();
  return topology;
}

Path numa_folder(const Path& root, std::int64_t node) {
  return root / "sys/devices/system/node" / ("node" + std::to_string(node));
}

}  // namespace

Count numa_memory(const Path& root, std::int64_t node, const std::string& name) {
  return read_kibibytes(numa_folder(root, node) / "meminfo", "Node " + std::to_string(node) + " " + name + ":");
}

void read_processors(const Path& root, Host& host) {
  const Unknown unseen{Absence::not_supported, "the kernel does not show the processors' layout"};
  host.cpu = unseen;
  host.sockets = host.cores = host.threads = unseen;
  host.numa = unseen;
  const auto topology = load_topology(root, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  if (!topology) return;

  const auto count = [&](hwloc_obj_type_t type) -> Count {
    const std::int64_t objects = hwloc_get_nbobjs_by_type(topology.get(), type);
    return objects > 0 ? Count(objects) : unseen;
  };
  host.sockets = count(HWLOC_OBJ_PACKAGE);
  host.cores = count(HWLOC_OBJ_CORE);
  host.threads = count(HWLOC_OBJ_PU);
  for (auto* object :
       {hwloc_get_root_obj(topology.get()), hwloc_get_obj_by_type(topology.get(), HWLOC_OBJ_PACKAGE, 0)}) {
    const char* name = object == nullptr ? nullptr : hwloc_obj_get_info_by_name(object, "CPUModel");
    if (name != nullptr) host.cpu = std::string(name);
  }

  std::vector<NumaNode> nodes;
  for (auto* node = hwloc_get_obj_by_type(topology.get(), HWLOC_OBJ_NUMANODE, 0); node != nullptr;
       node = node->next_cousin) {
    std::array<char, 4096> cpus{};
    hwloc_bitmap_list_snprintf(cpus.data(), cpus.size(), node->cpuset);
    // hwloc gives 0 for a size that it cannot read, and the nearest CPUs to a node that has none.
    const auto number = static_cast<int>(node->os_index);
    const auto own_cpus = read_bytes(numa_folder(root, number) / "cpulist");
    nodes.push_back(
        {number, trim(own_cpus.value_or("-")).empty() ? "" : cpus.data(), numa_memory(root, number, "MemTotal")});
  }
  host.numa = nodes;
}

NumaBinding bind_to_numa_node(int node) {
  const auto topology = load_topology("/", 0);
  if (!topology) return {};
  const auto* target = hwloc_get_numanode_obj_by_os_index(topology.get(), static_cast<unsigned>(node));
  if (target == nullptr) return {};
  const bool moved = hwloc_set_cpubind(topology.get(), target->cpuset, HWLOC_CPUBIND_THREAD) == 0;
  const bool bound = hwloc_set_membind(topology.get(), target->nodeset, HWLOC_MEMBIND_BIND,
                                       HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET) == 0;
  return {moved, bound};
}

}  // namespace gpuvet::inventory

// Debian's libhwloc.a calls libudev, which has no static build, and only to name disks. With no context it goes on.
extern "C" {
void* udev_new() { return nullptr; }
void* udev_unref(void*) { return nullptr; }
void* udev_device_new_from_subsystem_sysname(void*, const char*, const char*) { return nullptr; }
const char* udev_device_get_property_value(void*, const char*) { return nullptr; }
void* udev_device_unref(void*) { return nullptr; }
}
