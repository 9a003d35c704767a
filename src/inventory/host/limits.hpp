// What a container or a job really gets.
#pragma once

#include "inventory/sysfs.hpp"
#include "model/host.hpp"

namespace gpuvet::inventory {

Limits read_limits(const Path& root, const Host& host);

/// The folders of a process's control group and of its ancestors, in version 2 and for this controller of version 1.
/// A container may have its own group mounted as the root, so some of them do not exist. `process` is a PID or "self".
std::vector<Path> control_groups(const Path& root, const std::string& controller, const std::string& process = "self");

/// The CPUs' worth of time that the control group grants. Empty where there is no quota.
std::optional<double> cpu_quota(const Path& root, const std::string& process = "self");

/// The RAM that this process can take without swapping, within its control group's limit.
Count available_host_memory(const Path& root);

}  // namespace gpuvet::inventory
