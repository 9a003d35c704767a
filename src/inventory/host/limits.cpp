#include "inventory/host/limits.hpp"
#include <algorithm>
#include <cstdlib>
#include "base/text.hpp"
#include "inventory/host/mounts.hpp"
#include "os/files.hpp"

namespace gpuvet::inventory {

namespace {

Count group_memory_limit(const Path& group) {
  const auto limit = read_counter(group / "memory.max");
  return limit.known() ? limit : read_counter(group / "memory.limit_in_bytes");
}

Real usable_cpus(const Path& root, const Host& host) {
  std::vector<double> bounds;
  if (host.threads.known()) bounds.push_back(static_cast<double>(*host.threads));
  const auto bound_by = [&](const std::vector<int>& cpus) {
    if (!cpus.empty()) bounds.push_back(static_cast<double>(cpus.size()));
  };
  for (const auto& group : control_groups(root, "cpuset")) {
    for (const char* file : {"cpuset.cpus.effective", "cpuset.effective_cpus"})
      bound_by(read_ranges(group / file).value_or({}));
  }
  bound_by(parse_ranges(read_keyed(root / "proc/self/status", "Cpus_allowed_list:").value_or(""))
               .value_or(std::vector<int>{}));
  if (const auto quota = cpu_quota(root)) bounds.push_back(*quota);
  return bounds.empty() ? Real(host.threads.why()) : std::ranges::min(bounds);
}

Count shared_memory_bytes(const Path& root, const Host& host) {
  const auto mounts = read_mounts(root);
  if (!mounts.known()) return mounts.why();
  // A later mount hides an earlier one.
  const auto mount =
      std::find_if(mounts->rbegin(), mounts->rend(), [](const Mount& any) { return any.point == "/dev/shm"; });
  if (mount == mounts->rend() || mount->type != "tmpfs")
    return Unknown{Absence::not_supported, "/dev/shm is no tmpfs of its own"};
  for (const auto& option : mount->options) {
    if (!option.starts_with("size=")) continue;
    const auto size = parse_count(option.substr(5));
    const auto power = std::string_view("kmg").find(option.back());
    if (size.value_or(1) == 0) return host.memory_bytes;
    if (power == std::string_view::npos || size.value_or(-1) < 0 || *size > std::int64_t{1} << (50 - 10 * power))
      return Unknown{Absence::not_supported, "its size cannot be read"};
    return *size << (10 * (power + 1));
  }
  return host.memory_bytes.map([](auto bytes) { return bytes / 2; });
}

Count soft_limit(const Path& root, const char* name) {
  const auto line = read_keyed(root / "proc/self/limits", name);
  return line.value_or("").starts_with("unlimited") ? Count(Limits::unlimited) : parse_count(line);
}

bool may_lock_any_memory(const Path& root) {
  constexpr unsigned cap_ipc_lock = 14;
  return (std::strtoull(read_keyed(root / "proc/self/status", "CapEff:").value_or("").c_str(), nullptr, 16) >>
          cap_ipc_lock) %
             2 ==
         1;
}

}  // namespace

std::vector<Path> control_groups(const Path& root, const std::string& controller, const std::string& process) {
  const auto top = root / "sys/fs/cgroup";
  std::vector<Path> folders{top, top / controller};
  for (const auto& line : split(read_text(root / "proc" / process / "cgroup").value_or(""), '\n')) {
    const auto first = line.find(':');
    const auto second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const auto controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && !contains(split(controllers, ','), controller)) continue;
    for (auto group = Path(line.substr(second + 1)).relative_path(); !group.empty(); group = group.parent_path())
      folders.push_back(top / controllers / group);
    folders.push_back(top / controllers);
  }
  return folders;
}

std::optional<double> cpu_quota(const Path& root, const std::string& process) {
  std::optional<double> least;
  for (const auto& group : control_groups(root, "cpu", process)) {
    const auto words = split(read_text(group / "cpu.max").value_or(""), ' ');
    const auto quota =
        (words.size() == 2 ? parse_count(words[0]) : read_counter(group / "cpu.cfs_quota_us")).value_or(0);
    const auto period =
        (words.size() == 2 ? parse_count(words[1]) : read_counter(group / "cpu.cfs_period_us")).value_or(0);
    if (quota > 0 && period > 0)
      least = std::min(least.value_or(1e9), static_cast<double>(quota) / static_cast<double>(period));
  }
  return least;
}

Limits read_limits(const Path& root, const Host& host) {
  Limits limits{
      .cpus = usable_cpus(root, host),
      .memory_bytes = host.memory_bytes,
      .shared_memory_bytes = shared_memory_bytes(root, host),
      .locked_memory_bytes = may_lock_any_memory(root) ? Limits::unlimited : soft_limit(root, "Max locked memory"),
      .open_files = soft_limit(root, "Max open files"),
      .rdma_devices = std::ranges::any_of(os::list_folder(root / "dev/infiniband"),
                                          [](const std::string& name) { return name.starts_with("uverbs"); })};
  if (const auto cpus = read_keyed(root / "proc/self/status", "Cpus_allowed_list:"); cpus.known())
    limits.allowed_cpus = *cpus;
  if (const auto nodes = read_keyed(root / "proc/self/status", "Mems_allowed_list:"); nodes.known())
    limits.allowed_memory_nodes = *nodes;
  for (const auto& group : control_groups(root, "memory")) {
    if (const auto limit = group_memory_limit(group).value_or(0); limit > 0)
      limits.memory_bytes = std::min(limit, limits.memory_bytes.value_or(limit));
  }
  return limits;
}

Count available_host_memory(const Path& root) {
  auto bytes = read_kibibytes(root / "proc/meminfo", "MemAvailable:");
  for (const auto& group : bytes.known() ? control_groups(root, "memory") : std::vector<Path>{}) {
    const auto limit = group_memory_limit(group);
    const auto used =
        read_counter(group / "memory.current").value_or(read_counter(group / "memory.usage_in_bytes").value_or(0));
    // The kernel drops these files from its cache before it refuses memory.
    const auto droppable = parse_count(read_keyed(group / "memory.stat", "inactive_file ")).value_or(0);
    if (limit.known()) bytes = std::clamp<std::int64_t>(*limit - used + droppable, 0, *bytes);
  }
  return bytes;
}

}  // namespace gpuvet::inventory
