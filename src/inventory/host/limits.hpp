// What a container or a job really gets.
#pragma once

#include "inventory/sysfs.hpp"
#include "model/host.hpp"

namespace gpuvet::inventory {

Limits read_limits(const Path& root, const Host& host);

/// The CPUs' worth of time that the control group grants. Empty where there is no quota.
std::optional<double> cpu_quota(const Path& root);

/// The RAM that this process can take without swapping, within its control group's limit.
Count available_host_memory(const Path& root);

}  // namespace gpuvet::inventory
