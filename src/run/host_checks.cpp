#include "run/host_checks.hpp"

#include <algorithm>
#include "run/attempts.hpp"
#include "verdict/judge.hpp"
#include "verdict/rules/host/ports.hpp"

namespace gpuvet::run {
namespace {

Worker run_without_gpu(RunState& run, const CheckSpec& spec, int attempt, Command command = {}) {
  command.root = run.options.probe.root;
  command.request = run.report.request;
  Worker worker{.command = std::move(command)};
  run.run_check(spec, attempt, {&worker}, [&] { return std::vector{result_in(worker)}; });
  Supervisor::dismiss({&worker});
  return worker;
}

/// Asking OpenCL takes 0.4 s. The displays of ASPEED and Matrox belong to a server's management controller.
bool may_have_other_gpus(const Node& node) {
  return !node.pci.known() || std::ranges::any_of(*node.pci, [](const PciFunction& function) {
    const auto& kind = function.class_code;
    return (kind.starts_with("03") || kind.starts_with("12") || kind == "0b40") && !function.is_nvidia() &&
           !function.id.starts_with("1a03:") && !function.id.starts_with("102b:");
  });
}

void measure_parts(RunState& run, const CheckSpec& spec, const Command& command) {
  for (const int attempt : {1, 2}) {
    const auto worker = run_without_gpu(run, spec, attempt, command);
    if (!worker.has_outcome()) return;
    add_attempt(run.report.results, result_in(worker));
    if (worker.reply.incident) run.report.incidents.push_back(*worker.reply.incident);
    if (!verdict::deserves_second_attempt(run.report, run.report.results.back())) return;
  }
}

}  // namespace

void measure_host(RunState& run, const CheckSpec& spec) { measure_parts(run, spec, {}); }

bool has_ports_to_measure(const Node& node) {
  return std::ranges::any_of(verdict::ports_of(node), [](const verdict::Port& port) { return port->active(); });
}

void measure_ports(RunState& run, const CheckSpec& spec, const std::vector<Gpu>& loadable) {
  const auto& node = run.report.node;
  Command command;
  for (const auto& port : verdict::ports_of(node)) {
    if (!port->active()) continue;
    auto& planned = command.ports.emplace_back(LoopbackPort{port->name, port->label(), port->port});
    if (const auto* function = node.find_function(port->pci); function != nullptr && function->numa_node.known())
      planned.numa_node = *function->numa_node;
    const auto gpu =
        std::ranges::find_if(loadable, [&](const Gpu& any) { return any.nearest_port == port->label() && !any.mig; });
    if (gpu == loadable.end() || node.software.gpudirect_rdma.value_or(GpuDirect::dma_buf) == GpuDirect::none) continue;
    planned.gpu = static_cast<int>(command.gpus_to_lock.size());
    command.gpus_to_lock.push_back(*gpu);
  }
  measure_parts(run, spec, command);
}

void measure_other_devices(RunState& run, const CheckSpec& spec) {
  const bool asked_for = run.report.request.opencl_cpu;
  // Whoever has chosen GPUs, a user or a scheduler, has not chosen these.
  if ((!run.options.probe.gpus.empty() || run.options.probe.visible_devices || !may_have_other_gpus(run.report.node)) &&
      !asked_for)
    return;
  const auto worker = run_without_gpu(run, spec, 1);
  auto result = result_in(worker);
  // Another vendor's driver may crash or hang. That says nothing of our GPUs, so it is a skip and no incident.
  if (const auto& incident = worker.reply.incident) {
    result.status = Status::skipped;
    result.reason = "on a device that is not NVIDIA's: " + incident->detail;
  }
  if (result.metrics.empty() && !worker.reply.incident && !asked_for) return;
  std::erase_if(run.report.results,
                [&](const Result& no_gpu) { return no_gpu.check == spec.id && no_gpu.gpus.empty(); });
  run.report.results.push_back(std::move(result));
}

}  // namespace gpuvet::run
