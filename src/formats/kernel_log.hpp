// The kernel log's lines about GPUs.
#pragma once

#include <string_view>
#include <vector>

#include "model/health.hpp"

namespace gpuvet::formats {

/// From records as /dev/kmsg gives them: "level,number,microseconds since boot,flags;text".
std::vector<KernelEvent> parse_kernel_log(std::string_view records, double uptime_seconds);

}  // namespace gpuvet::formats
