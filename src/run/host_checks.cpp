#include "run/host_checks.hpp"

#include "run/attempts.hpp"
#include "verdict/judge.hpp"

namespace gpuvet::run {
namespace {

Worker run_without_gpu(RunState& run, const CheckSpec& spec, int attempt) {
  Worker worker{.command = {.root = run.options.probe.root, .request = run.report.request}};
  run.run_check(spec, attempt, {&worker}, [&] { return std::vector{result_in(worker)}; });
  Supervisor::dismiss({&worker});
  return worker;
}

}  // namespace

void measure_host(RunState& run, const CheckSpec& spec) {
  for (const int attempt : {1, 2}) {
    const auto worker = run_without_gpu(run, spec, attempt);
    if (!worker.has_outcome()) return;
    add_attempt(run.report.results, result_in(worker));
    if (worker.reply.incident) run.report.incidents.push_back(*worker.reply.incident);
    if (!verdict::deserves_second_attempt(run.report, run.report.results.back())) return;
  }
}

void measure_other_devices(RunState& run, const CheckSpec& spec) {
  const bool asked_for = run.report.request.opencl_cpu;
  // Whoever has chosen GPUs, a user or a scheduler, has not chosen these.
  if ((!run.options.probe.gpus.empty() || run.options.probe.visible_devices) && !asked_for) return;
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
