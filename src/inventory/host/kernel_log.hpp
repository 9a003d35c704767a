// Reads the running kernel's log.
#pragma once

#include "inventory/sysfs.hpp"
#include "model/health.hpp"

namespace gpuvet::inventory {

Reading<std::vector<KernelEvent>> read_kernel_log(const Path& root);

/// The seconds since the kernel module was last loaded. Empty where the log cannot be read, or no longer has that line.
std::optional<double> read_driver_age(const Path& root);

/// See formats::gpu_log_lines.
Text read_gpu_log_lines(const Path& root);

}  // namespace gpuvet::inventory
