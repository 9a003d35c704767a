#include "model/occupancy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gpuvet {
namespace {

// The smallest CUDA context takes about 100 MiB. An idle GPU holds a few MiB.
constexpr std::int64_t idle_allowance_bytes = 80LL << 20;
// An idle MIG instance holds about 36 MiB for each seventh of the card, and a seventh has 5 GB or more.
constexpr std::int64_t idle_instance_part = 160, most_idle_instance_bytes = 288LL << 20;
// More than a desktop or one of its programs holds while idle.
constexpr std::int64_t desktop_allowance_bytes = 4LL << 30;
constexpr std::int64_t busy_desktop_percent = 60;

bool has_unlisted_desktop(const Gpu& gpu) {
  return gpu.usage.display_active.value_or(false) || gpu.usage.shared_with_windows.value_or(false);
}

}  // namespace

bool drives_desktop(const Gpu& gpu) {
  const auto draws = [](const GpuProcess& process) { return process.kind == ProcessKind::graphics; };
  return has_unlisted_desktop(gpu) || std::ranges::any_of(gpu.usage.processes.value_or({}), draws);
}

std::optional<std::string> other_user(const Gpu& gpu) {
  const auto used = gpu.memory.used_bytes.value_or(0);
  auto unexplained = used - gpu.memory.page_cache_bytes.value_or(0);
  const auto idle_bytes = gpu.mig
                              ? std::min(most_idle_instance_bytes,
                                         idle_allowance_bytes + gpu.memory.total_bytes.value_or(0) / idle_instance_part)
                              : idle_allowance_bytes;
  // Where a screen is lit or a graphics process's size is hidden, the desktop may hold what no process explains.
  bool desktop_hides_memory = has_unlisted_desktop(gpu);
  for (const auto& process : gpu.usage.processes.value_or({})) {
    if (process.kind == ProcessKind::compute || process.memory_bytes.value_or(0) > desktop_allowance_bytes) {
      return fmt::format("process {} ({}) is computing on it", process.pid, process.name.value_or("name hidden"));
    }
    unexplained -= process.memory_bytes.value_or(0);
    desktop_hides_memory |= process.kind == ProcessKind::graphics && !process.memory_bytes.known();
  }
  if (unexplained > (desktop_hides_memory ? desktop_allowance_bytes : idle_bytes)) {
    return fmt::format("{} of its memory is held by a process that cannot be seen from here", byte_size(unexplained));
  }
  if (drives_desktop(gpu) && used > idle_allowance_bytes &&
      gpu.usage.utilization_percent.value_or(0) >= busy_desktop_percent) {
    return fmt::format("a graphics program keeps it {}% busy", *gpu.usage.utilization_percent);
  }
  return std::nullopt;
}

}  // namespace gpuvet
