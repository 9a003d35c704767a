#include "run/gpu_group.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "run/attempts.hpp"
#include "run/peer_schedule.hpp"
#include "verdict/judge.hpp"

namespace gpuvet::run {

GpuGroup::GpuGroup(RunState& run, std::vector<Gpu> gpus) : run_(run) {
  const auto rehearsal = run.report.request.rehearsal;
  if (rehearsal > 0) gpus.resize(1);
  gpus_ = gpus;
  for (const auto& gpu : gpus) {
    ids_.push_back(gpu.id());
    exclusive_ = exclusive_ || gpu.usage.compute_mode.value_or(ComputeMode::shared) != ComputeMode::shared;
  }
  // The ends of a rehearsal are scheduled as if they were GPUs on one NVLink switch, so that pairs run side by side.
  auto ends = gpus;
  if (rehearsal > 0) {
    gpus.assign(rehearsal, gpus_.front());
    ends.assign(rehearsal, Gpu{.nvlinks = std::vector{NvLink{.active = true, .to_switch = true}}});
    for (int index = 0; auto& end : ends) end.index = index++;
  }
  const auto rounds = peer_rounds(run.report.node, ends);
  for (const auto& gpu : gpus) {
    workers_.push_back({.command = {.root = run.options.probe.root,
                                    .gpu = gpu,
                                    .request = run.report.request,
                                    .group = gpus,
                                    .rank = static_cast<int>(workers_.size()),
                                    .ranks = static_cast<int>(gpus.size()),
                                    .rounds = rounds}});
  }
}

GpuGroup::~GpuGroup() { Supervisor::dismiss(addresses_of(workers_)); }

std::optional<std::string> GpuGroup::obstacle(const std::vector<Gpu>& gpus, const Request& request) {
  if (gpus.size() < (request.rehearsal > 0 ? 1U : 2U)) return "it needs two GPUs";
  if (request.rehearsal == 0 && std::ranges::any_of(gpus, [](const Gpu& gpu) { return gpu.mig.has_value(); }))
    return "MIG instances have no links";
  return std::nullopt;
}

std::vector<Worker*> GpuGroup::first_workers(std::size_t count) {
  auto workers = addresses_of(workers_);
  workers.resize(count);
  return workers;
}

std::optional<Incident> GpuGroup::cause_among(const std::vector<Worker*>& workers) const {
  std::vector<Incident> incidents;
  for (const Worker* worker : workers) {
    if (!worker->reply.incident) continue;
    auto& incident = incidents.emplace_back(*worker->reply.incident);
    // An error of NCCL may be a neighbour's. Other trouble is the rank's own, unless one worker had all GPUs.
    const bool common = incident.kind == IncidentKind::collective_hang ||
                        incident.kind == IncidentKind::collective_error ||
                        incident.kind == IncidentKind::collective_unavailable ||
                        incident.kind == IncidentKind::collective_fault || workers.size() == 1;
    if (incident.gpus.empty() && !common) incident.gpus = {worker->command.gpu.id()};
  }
  if (incidents.empty()) return std::nullopt;

  // One that names its GPUs knows more than one that only saw the others stop, and a hang comes before their errors.
  auto cause = std::ranges::max(incidents, {}, [](const Incident& any) {
    return std::pair(!any.gpus.empty(), any.kind != IncidentKind::collective_error);
  });
  std::vector<std::string> named;
  std::ranges::copy_if(ids_, std::back_inserter(named), [&](const std::string& id) {
    return std::ranges::any_of(incidents,
                               [&](const Incident& any) { return any.kind == cause.kind && contains(any.gpus, id); });
  });
  cause.gpus = named.empty() ? ids_ : named;
  return cause;
}

std::optional<Incident> GpuGroup::open(std::size_t count) {
  auto closed = first_workers(count);
  std::erase_if(closed, [](const Worker* worker) { return worker->process != nullptr; });
  for (Worker* worker : closed) {
    auto& command = worker->command;
    command.task = Task::open_gpu;
    // A lock has one holder: the pairs' worker where it starts alone, and otherwise each GPU's first rank.
    command.gpus_to_lock.clear();
    if (command.rank < std::ssize(gpus_)) command.gpus_to_lock = count == 1 ? gpus_ : std::vector{command.gpu};
  }
  run_.supervisor.ask(closed);
  for (auto& gpu : run_.report.node.gpus) {
    for (const auto& listed : workers_[0].reply.gpus.value_or(std::vector<Gpu>{})) {
      if (listed.id() == gpu.id()) gpu.cuda = listed.cuda;
    }
  }
  return cause_among(closed);
}

Result GpuGroup::result_so_far(const CheckSpec& spec) const {
  RankResults ranks;
  for (const auto& worker : workers_) {
    if (worker.reply.result) ranks.add(*worker.reply.result, worker.command.gpu.id());
  }
  auto result = spec.scope == Scope::ranks ? ranks.combined() : workers_[0].reply.result.value_or(Result{});
  result.check = spec.id;
  result.gpus = ids_;
  result.telemetry.reset();
  result.rehearsal = run_.report.request.rehearsal > 0;
  return result;
}

void GpuGroup::attempt(const CheckSpec& spec, int number, std::size_t workers_to_open) {
  const os::Stopwatch clock;
  auto incident = open(workers_to_open);
  for (auto& worker : workers_) worker.reply = {};
  if (!incident) {
    const auto workers = first_workers(spec.scope == Scope::pairs ? 1 : workers_.size());
    run_.run_check(
        spec, number, workers, [&] { return std::vector{result_so_far(spec)}; }, Supervisor::Bond::all_or_none);
    incident = cause_among(workers);
  }
  auto result = result_so_far(spec);
  result.seconds = clock.seconds();
  if (incident || exclusive_) Supervisor::dismiss(addresses_of(workers_));
  if (incident && !run_.supervisor.interrupted()) {
    result.status = Status::error;
    result.reason = incident->detail;
    run_.report.incidents.push_back(*incident);
    stopped_ = spec.id + " ended in a fault";
  }
  add_attempt(run_.report.results, std::move(result));
}

void GpuGroup::measure(const CheckSpec& spec, bool ranks_follow) {
  auto& results = run_.report.results;
  if (stopped_)
    return results.push_back({.check = spec.id, .gpus = ids_, .status = Status::skipped, .reason = stopped_});
  run_.options.on_progress(spec.id);
  // The pairs need one process. The ranks start beside it, to save their time later, unless a GPU allows only one.
  const auto count = spec.scope == Scope::pairs && (exclusive_ || !ranks_follow) ? 1 : workers_.size();
  attempt(spec, 1, count);
  if (!run_.supervisor.interrupted() && verdict::deserves_second_attempt(run_.report, results.back()))
    attempt(spec, 2, count);
}

}  // namespace gpuvet::run
