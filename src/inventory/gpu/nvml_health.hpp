// A card's counters and fault flags, from NVML.
#pragma once

#include "inventory/gpu/nvml.hpp"

namespace gpuvet::inventory {

Ecc read_ecc(const Nvml& nvml, nvmlDevice_t device);
Counters read_counters(const Nvml& nvml, nvmlDevice_t device, const Reading<std::vector<NvLink>>& links);
Fabric read_fabric(const Nvml& nvml, nvmlDevice_t device);

}  // namespace gpuvet::inventory
