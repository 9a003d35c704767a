// What should be done about a finding, in a form that programs can act on.
#pragma once

#include "base/fields.hpp"

namespace gpuvet {

/// What a program should have done about a finding, from the lightest. service is cables, slots, cooling and power.
GPUVET_ENUM(Remedy, none, retest, fix_software, reset_gpu, reboot, service, replace)

}  // namespace gpuvet
