#include "model/occupancy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.hpp"

namespace gpuvet {
namespace {

// The smallest CUDA context takes about 100 MiB. An idle GPU holds a few MiB, and an idle MIG instance up to about 50.
constexpr std::int64_t idle_allowance_bytes = 80LL << 20;
// What a desktop may hold where a container hides its processes, or the driver does not say what each one holds.
constexpr std::int64_t desktop_allowance_bytes = 2LL << 30;
constexpr std::int64_t busy_desktop_percent = 80;

}  // namespace

bool drives_desktop(const Gpu& gpu) {
  return gpu.usage.display_active.value_or(false) ||
         std::ranges::count(gpu.usage.processes.value_or({}), ProcessKind::graphics, &GpuProcess::kind) > 0;
}

std::optional<std::string> other_user(const Gpu& gpu) {
  const auto used = gpu.memory.used_bytes.value_or(0);
  auto unexplained = used;
  for (const auto& process : gpu.usage.processes.value_or({})) {
    if (process.kind == ProcessKind::compute) {
      return fmt::format("process {} ({}) is computing on it", process.pid, process.name.value_or("name hidden"));
    }
    unexplained -= process.memory_bytes.value_or(0);
  }
  const bool desktop = drives_desktop(gpu);
  if (unexplained > (desktop ? desktop_allowance_bytes : idle_allowance_bytes)) {
    return fmt::format("{} of its memory is held by a process that cannot be seen from here", byte_size(unexplained));
  }
  if (desktop && used > desktop_allowance_bytes && gpu.usage.utilization_percent.value_or(0) >= busy_desktop_percent) {
    return fmt::format("a graphics program holds {} and keeps it {}% busy", byte_size(used),
                       *gpu.usage.utilization_percent);
  }
  return std::nullopt;
}

}  // namespace gpuvet
