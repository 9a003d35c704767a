#include "run/team.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "run/peer_schedule.hpp"

namespace gpuvet::run {

Team::Team(Supervisor& supervisor, Report& report, const std::string& root, std::vector<Gpu> gpus)
    : supervisor_(supervisor), report_(report) {
  const auto rehearsal = report.request.rehearsal;
  if (rehearsal > 0) gpus.resize(1);
  for (const auto& gpu : gpus) {
    ids_.push_back(gpu.id());
    exclusive_ = exclusive_ || gpu.usage.compute_mode.value_or(ComputeMode::shared) != ComputeMode::shared;
  }
  // The ends of a rehearsal are scheduled as if they were GPUs on one NVLink switch, so that pairs run side by side.
  auto ends = gpus;
  if (rehearsal > 0) {
    gpus.assign(rehearsal, Gpu(gpus.front()));
    ends.assign(rehearsal, Gpu{.nvlinks = std::vector{NvLink{.active = true, .to_switch = true}}});
    for (int index = 0; auto& end : ends) end.index = index++;
  }
  const auto rounds = peer_rounds(report.node, ends);
  for (const auto& gpu : gpus) {
    workers_.push_back({.command = {.root = root,
                                    .gpu = gpu,
                                    .request = report.request,
                                    .team = gpus,
                                    .rank = static_cast<int>(workers_.size()),
                                    .ranks = static_cast<int>(gpus.size()),
                                    .rounds = rounds}});
  }
}

Team::~Team() { Supervisor::dismiss(first_workers(workers_.size())); }

std::optional<std::string> Team::obstacle(const std::vector<Gpu>& gpus, const Request& request) {
  if (gpus.size() < (request.rehearsal > 0 ? 1U : 2U)) return "it needs two GPUs";
  if (request.rehearsal == 0 && std::ranges::any_of(gpus, [](const Gpu& gpu) { return gpu.mig.has_value(); }))
    return "MIG instances have no links";
  return std::nullopt;
}

std::vector<Worker*> Team::first_workers(std::size_t count) {
  std::vector<Worker*> chosen(count);
  for (std::size_t rank = 0; rank < count; ++rank) chosen[rank] = &workers_[rank];
  return chosen;
}

std::optional<Incident> Team::first_incident(const std::vector<Worker*>& workers) const {
  for (const Worker* worker : workers) {
    auto incident = worker->reply.incident;
    if (!incident) continue;
    // Every rank waits in a hang, and an error may be a neighbour's. Other trouble is the rank's own.
    const bool common = incident->kind == Trouble::hang || incident->kind == Trouble::collective_hang ||
                        incident->kind == Trouble::collective_error ||
                        incident->kind == Trouble::collective_unavailable || workers.size() == 1;
    if (incident->gpus.empty()) incident->gpus = common ? ids_ : std::vector{worker->command.gpu.id()};
    return incident;
  }
  return std::nullopt;
}

std::optional<Incident> Team::open(std::size_t count) {
  auto closed = first_workers(count);
  std::erase_if(closed, [](const Worker* worker) { return worker->process != nullptr; });
  for (Worker* worker : closed) worker->command.task = Task::open_gpu;
  supervisor_.ask(closed);
  for (auto& gpu : report_.node.gpus) {
    for (const auto& listed : workers_[0].reply.gpus.value_or(std::vector<Gpu>{})) {
      if (listed.id() == gpu.id()) gpu.cuda = listed.cuda;
    }
  }
  return first_incident(closed);
}

Result Team::result_so_far(const CheckSpec& spec) const {
  RankResults ranks;
  for (const auto& worker : workers_) {
    if (worker.reply.result) ranks.add(*worker.reply.result, worker.command.gpu.id());
  }
  auto result = spec.scope == Scope::ranks ? ranks.combined() : workers_[0].reply.result.value_or(Result{});
  result.check = spec.id;
  result.gpus = ids_;
  result.telemetry.reset();
  result.rehearsal = report_.request.rehearsal > 0;
  return result;
}

std::optional<Result> Team::measure(const CheckSpec& spec, int attempt) {
  if (stopped_) return Result{.check = spec.id, .gpus = ids_, .status = Status::skipped, .reason = stopped_};
  const os::Stopwatch clock;
  // The pairs need one process. The ranks start beside it, to save their time later, unless a GPU allows only one.
  const bool pairs = spec.scope == Scope::pairs;
  auto incident = open(pairs && (exclusive_ || !contains(report_.request.checks, "collective")) ? 1 : workers_.size());
  for (auto& worker : workers_) worker.reply = {};
  const auto workers = first_workers(pairs ? 1 : workers_.size());
  if (!incident) {
    for (Worker* worker : workers) {
      worker->command.task = Task::run_check;
      worker->command.check = spec.id;
      worker->command.attempt = attempt;
    }
    supervisor_.ask(workers, Supervisor::Bond::all_or_none);
    incident = first_incident(workers);
  }
  if (supervisor_.interrupted()) return std::nullopt;
  auto result = result_so_far(spec);
  result.seconds = clock.seconds();
  if (incident) {
    result.status = Status::error;
    result.reason = incident->detail;
    report_.incidents.push_back(*incident);
    stopped_ = spec.id + " ended in a fault";
  }
  if (incident || exclusive_) Supervisor::dismiss(first_workers(workers_.size()));
  return result;
}

}  // namespace gpuvet::run
