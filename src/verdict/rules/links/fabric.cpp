// A GPU's registration with its NVSwitch fabric.
#include <fmt/format.h>
#include "base/text.hpp"
#include "verdict/rules/rules.hpp"

namespace gpuvet::verdict {

namespace {

void judge_registration(const Node& node, const Gpu& gpu, Findings& findings) {
  const auto state = gpu.fabric.state.value_or("");
  if (state == fabric_state::not_started || state == fabric_state::in_progress) {
    // Where CUDA has started all the same, the GPU does not depend on a fabric.
    return findings.add(code.fabric_not_ready, gpu.cuda.known() ? Severity::info : Severity::fail, health_of(gpu),
                        "registration with the fabric is " + state);
  }
  const auto& status = gpu.fabric.status;
  if (state != fabric_state::completed || status.value_or("") == fabric_state::success) return;
  if (status.known())
    return findings.add(code.fabric_not_ready, Severity::fail, health_of(gpu),
                        "registration with the fabric failed: " + *status);

  // The kernel module says "completed" and "not supported" of a GPU that it has degraded, and so left out of the
  // fabric.
  const auto registered = [](const Gpu& other) { return other.fabric.status.value_or("") == fabric_state::success; };
  const bool alone = std::ranges::any_of(node.gpus, registered);
  if (status.why().kind == Absence::not_supported && (alone || has_switched_link(gpu) || has_nvswitch_on_bus(node)))
    findings.add(code.fabric_unhealthy, alone ? Severity::fail : Severity::warn, health_of(gpu),
                 "the driver has left it out of the fabric");
}

}  // namespace

void judge_fabric(const Report& report, const Gpu& gpu, Findings& findings) {
  if (std::ranges::count(report.incidents, Trouble::fabric_not_ready, &Incident::kind) == 0)
    judge_registration(report.node, gpu, findings);

  const auto faults = gpu.fabric.faults.value_or({});
  if (faults.empty()) return;
  using namespace fabric_fault;
  const auto any_of = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return contains(faults, word); });
  };
  auto remedy = any_of({unhealthy}) ? Remedy::reset_gpu : Remedy::retest;
  if (any_of({incorrect_configuration, no_partition, manager_disconnected})) remedy = Remedy::fix_software;
  if (any_of({unhealthy_route, degraded_bandwidth, limited_capacity})) remedy = Remedy::reset_gpu;
  findings.add(code.fabric_unhealthy,
               any_of({unhealthy_route, unhealthy, incorrect_configuration}) ? Severity::fail : Severity::warn,
               health_of(gpu), fmt::format("the fabric reports: {}", fmt::join(faults, ", ")), {.remedy = remedy});
}

}  // namespace gpuvet::verdict
