#include "run/admission.hpp"

#include "model/occupancy.hpp"
#include "run/probe.hpp"

namespace gpuvet::run {
namespace {

std::optional<Incident> reason_not_to_load(const Gpu& gpu, bool force) {
  const auto refusal = [&](IncidentKind kind, const std::string& why) {
    return Incident{.kind = kind, .gpus = {gpu.id()}, .stage = admission_stage, .detail = why};
  };
  if (gpu.usage.compute_mode.value_or(ComputeMode::shared) == ComputeMode::prohibited)
    return refusal(IncidentKind::prohibited, "its compute mode is prohibited");
  if (gpu.mig_enabled.value_or(false) && !gpu.mig)
    return refusal(IncidentKind::mig_empty, "MIG is on, and no instance can be seen");
  if (const auto user = other_user(gpu); user && !force) return refusal(IncidentKind::in_use, *user);
  return std::nullopt;
}

}  // namespace

std::vector<SelectedGpu> selected_gpus(Report& report) {
  std::vector<SelectedGpu> selected;
  for (auto& gpu : report.node.gpus) {
    if (!gpu.selected) continue;
    auto& entry = selected.emplace_back(SelectedGpu{.gpu = &gpu, .answered_nvml = responds(report, gpu)});
    if (!entry.answered_nvml) entry.stopped = "the GPU did not answer NVML";
  }
  return selected;
}

void admit(std::vector<SelectedGpu>& gpus, Report& report) {
  for (auto& selected : gpus) {
    if (selected.stopped) continue;
    if (const auto incident = reason_not_to_load(*selected.gpu, report.request.force)) {
      selected.stopped = incident->detail;
      report.incidents.push_back(*incident);
    }
  }
}

}  // namespace gpuvet::run
