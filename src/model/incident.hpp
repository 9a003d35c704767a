#pragma once

#include <string>
#include <vector>

#include "base/fields.hpp"

namespace gpuvet {

GPUVET_ENUM(Trouble, no_driver, driver_mismatch, driver_too_old, no_access, no_nvml, none_selected, fabric_not_ready,
            unsupported_gpu, cuda_unavailable, in_use, locked, prohibited, mig_empty, out_of_memory, gpu_lost,
            gpu_error, library_error, crash, killed, hang, peer_hang, peer_error, collective_hang, collective_error,
            collective_unavailable)

/// Something that kept gpuvet from reading or testing. It is a fact; the verdict says what it means.
struct Incident {
  Trouble kind = Trouble::crash;
  std::vector<std::string> gpus;
  /// What was going on: a check's id, "NVML start-up" or "CUDA start-up".
  std::string stage;
  std::string detail;
  GPUVET_FIELDS(kind, gpus, stage, detail)
};

}  // namespace gpuvet
