// What the driver itself asks for.
#include "verdict/rules.hpp"

namespace gpuvet::verdict {

namespace {

bool asks_for_reboot(const Gpu& gpu) {
  const auto action = gpu.latest_counters().recovery_action.value_or(recovery::none);
  return action == recovery::reboot || action == recovery::system_reboot;
}

}  // namespace

void judge_driver_requests(const Node& node, const Gpu& gpu, Findings& findings) {
  findings.about(health_check, {gpu.id()});
  if (!gpu.licensed.value_or(true))
    findings.add(code.gpu_unlicensed, Severity::warn, "this virtual GPU has no licence", lost_speed());

  const auto action = gpu.latest_counters().recovery_action.value_or(recovery::none);
  const auto message = "the driver asks for: " + action;
  if (action == recovery::none) return;
  if (action == recovery::imex) return findings.about(health_check, {}).add(code.fabric_imex, Severity::warn, message);
  // Under "drain and reset" it still works, with some memory set aside.
  if (!asks_for_reboot(gpu))
    return findings.add(code.gpu_recovery, action == recovery::drain_and_reset ? Severity::warn : Severity::fail,
                        message);

  // After one GPU has fallen off the bus, the driver asks every GPU for a reboot.
  if (findings.has(code.gpu_lost, Severity::fail)) return;
  if (node.cards() > 1 && std::ranges::all_of(node.gpus, asks_for_reboot)) findings.about(health_check, {});
  findings.add(code.gpu_recovery, Severity::fail, message, {}, Remedy::reboot);
}

}  // namespace gpuvet::verdict
