#include "inventory/host/kernel_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/text.hpp"
#include "formats/kernel_log.hpp"
#include "os/files.hpp"

namespace gpuvet::inventory {
namespace {

/// Each read gives one record. EPIPE means that some were overwritten meanwhile.
Text read_records(const Path& file) {
  const os::Descriptor log(open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (log.get() < 0 && errno == ENOENT)
    return Unknown{Absence::not_supported, "there is no /dev/kmsg, as in most containers"};
  if (log.get() < 0) return Unknown{Absence::no_permission, "reading the kernel log needs root"};
  std::string records;
  std::array<char, 16384> block{};
  for (;;) {
    const auto count = read(log.get(), block.data(), block.size());
    if (count > 0) records.append(block.data(), count);
    if (count == 0 || (count < 0 && errno != EPIPE) || records.size() > 256U << 20U) return records;
  }
}

}  // namespace

Text read_gpu_log_lines(const Path& root) { return read_records(root / "dev/kmsg").map(formats::gpu_log_lines); }

Reading<std::vector<KernelEvent>> read_kernel_log(const Path& root) {
  const auto uptime = static_cast<double>(read_count(root / "proc/uptime").value_or(0));
  return read_records(root / "dev/kmsg").map([&](const std::string& records) {
    return formats::parse_kernel_log(records, uptime);
  });
}

std::optional<double> read_driver_age(const Path& root) {
  const auto records = read_records(root / "dev/kmsg").value_or("");
  const auto loading = records.rfind(";NVRM: loading NVIDIA");
  const auto uptime = read_count(root / "proc/uptime");
  if (loading == std::string::npos || !uptime.known()) return std::nullopt;
  // A record starts with its level, its number and its time in microseconds.
  const auto start = records.rfind('\n', loading) + 1;
  const auto header = split(std::string_view(records).substr(start, loading - start), ',');
  if (header.size() < 3) return std::nullopt;
  return std::max(0.0, static_cast<double>(*uptime) - static_cast<double>(parse_count(header[2]).value_or(0)) / 1e6);
}

}  // namespace gpuvet::inventory
