// Events that kept gpuvet from reading or testing a GPU.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "model/source.hpp"

namespace gpuvet {

/// Of NCCL's errors, collective_unavailable is the set-up's, collective_fault the hardware's, and collective_error
/// either's.
GPUVET_ENUM(IncidentKind, no_driver, driver_mismatch, driver_too_old, no_access, no_nvml, none_selected,
            fabric_not_ready, unsupported_gpu, cuda_unavailable, in_use, locked, prohibited, mig_empty, out_of_memory,
            gpu_lost, gpu_error, library_error, crash, killed, hang, peer_hang, peer_error, collective_hang,
            collective_error, collective_unavailable, collective_fault, slow_load)

/// The stages of incidents that gpuvet decides on itself, before any worker has tried the GPU.
constexpr const char* admission_stage = "admission";
constexpr const char* selection_stage = "selection";

/// An incident is what kept gpuvet from reading or testing, such as a crash or a GPU in use. It is a fact, and the
/// verdict says what it means.
struct Incident {
  IncidentKind kind = IncidentKind::crash;
  std::vector<std::string> gpus;
  /// What was going on: a check's id, "NVML start-up" or "CUDA start-up".
  std::string stage;
  std::string detail;
  /// Where it was read from files.
  std::optional<std::vector<Source>> sources;
  GPUVET_FIELDS(kind, gpus, stage, detail, sources)
};

}  // namespace gpuvet
