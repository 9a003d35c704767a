// Why the driver could not start a GPU, where the kernel log says so.
#pragma once

namespace gpuvet {

/// The `code` of a KernelEvent of the kind init_failed. Reports store these numbers.
enum class StartFailure {
  unknown = 0,
  needs_open_module = 1,
  no_power_cable = 2,
  bar_not_assigned = 3,
  not_supported = 4,
  firmware_missing = 5
};

}  // namespace gpuvet
