#include "run/run_state.hpp"

#include "base/text.hpp"

namespace gpuvet::run {

RunState::RunState(const RunOptions& given)
    : options(given),
      supervisor(given.worker_program, given.request.timeout_seconds),
      report{.version = GPUVET_VERSION,
             .started = time_now(),
             .finished = false,
             .request = given.request,
             .order = given.order,
             .baseline = given.baseline} {}

void RunState::run_check(const CheckSpec& spec, int attempt, const std::vector<Worker*>& workers,
                         const std::function<std::vector<Result>()>& results_so_far, Supervisor::Bond bond) {
  options.on_progress(spec.id + (attempt > 1 ? ", again" : ""));
  for (Worker* worker : workers) {
    worker->command.task = Task::run_check;
    worker->command.check = spec.id;
    worker->command.attempt = attempt;
  }
  supervisor.on_event = [&](const Worker& worker) {
    progress.show_note(report.node, worker, workers);
    if (worker.reply.result && checkpoints.due()) checkpoints.save(report, results_so_far());
  };
  supervisor.on_announcement = [&](const std::string& step) {
    options.on_announcement(step);
    report.in_progress = step;
    checkpoints.save(report, results_so_far());
  };
  supervisor.ask(workers, bond);
  supervisor.on_event = [](const Worker&) {};
  supervisor.on_announcement = [](const std::string&) {};
  report.in_progress.reset();
}

Result result_in(const Worker& worker) {
  auto result = worker.reply.result.value_or(Result{});
  result.check = worker.command.check;
  result.gpus = worker.has_gpu() ? std::vector{worker.command.gpu.id()} : std::vector<std::string>{};
  result.seconds = worker.seconds;
  if (const auto& incident = worker.reply.incident) {
    result.status = Status::error;
    result.reason = incident->detail;
  }
  return result;
}

}  // namespace gpuvet::run
