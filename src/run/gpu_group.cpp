#include "run/gpu_group.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "os/trace.hpp"
#include "run/attempts.hpp"
#include "run/peer_schedule.hpp"
#include "verdict/judge.hpp"

namespace gpuvet::run {

GpuGroup::GpuGroup(RunState& run, std::vector<Gpu> gpus, const CheckSpec& first, const CheckSpec* for_ranks)
    : run_(run) {
  const auto rehearsal = run.report.request.rehearsal;
  if (rehearsal > 0) gpus.resize(1);
  gpus_ = gpus;
  for (const auto& gpu : gpus) {
    ids_.push_back(gpu.id());
    exclusive_ = exclusive_ || gpu.usage.compute_mode.value_or(ComputeMode::shared) != ComputeMode::shared;
  }
  // The ends of a single-GPU simulation are scheduled as if they were GPUs on one NVLink switch, so that pairs run side
  // by side.
  auto ends = gpus;
  if (rehearsal > 0) {
    gpus.assign(rehearsal, gpus_.front());
    ends.assign(rehearsal, Gpu{.nvlinks = std::vector{NvLink{.active = true, .to_switch = true}}});
    for (int index = 0; auto& end : ends) end.index = index++;
  }
  for (const auto& gpu : gpus) {
    ranks_.push_back({.command = {.task = Task::start_cuda,
                                  .root = run.options.probe.root,
                                  .gpu = gpu,
                                  .request = run.report.request,
                                  .group = gpus,
                                  .rank = static_cast<int>(ranks_.size()),
                                  .ranks = static_cast<int>(gpus.size()),
                                  .is_one_node = true}});
  }
  pairs_.command = ranks_.front().command;
  pairs_.command.rounds = peer_rounds(run.report.node, ends);

  // In exclusive mode a GPU takes one process at a time.
  if (first.scope == Scope::pairs && !exclusive_) early_check_ = for_ranks;
  if (first.scope == Scope::ranks || early_check_ != nullptr) starting_ = addresses_of(ranks_);
  if (first.scope == Scope::pairs) starting_.push_back(&pairs_);
  run.supervisor.start(starting_);
}

GpuGroup::~GpuGroup() { run_.supervisor.cancel(all_workers()); }

void GpuGroup::give_notice() { Supervisor::give_notice(all_workers()); }

std::optional<std::string> GpuGroup::obstacle(const std::vector<Gpu>& gpus, const Request& request) {
  if (gpus.size() < (request.rehearsal > 0 ? 1U : 2U)) return "it needs two GPUs";
  if (request.rehearsal == 0 && std::ranges::any_of(gpus, [](const Gpu& gpu) { return gpu.mig.has_value(); }))
    return "MIG instances have no links";
  return std::nullopt;
}

std::vector<Worker*> GpuGroup::all_workers() {
  auto workers = addresses_of(ranks_);
  workers.push_back(&pairs_);
  return workers;
}

std::optional<Incident> GpuGroup::cause_among(const std::vector<Worker*>& workers) const {
  std::vector<Incident> incidents;
  for (const Worker* worker : workers) {
    if (!worker->reply.incident) continue;
    auto& incident = incidents.emplace_back(*worker->reply.incident);
    // An error of NCCL may be a neighbour's. Any other incident is the rank's own, unless one worker had all GPUs.
    const bool common = incident.kind == IncidentKind::collective_hang ||
                        incident.kind == IncidentKind::collective_error ||
                        incident.kind == IncidentKind::collective_unavailable ||
                        incident.kind == IncidentKind::collective_fault || worker == &pairs_;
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

std::optional<Incident> GpuGroup::ask(Task task, const std::vector<Worker*>& workers) {
  for (Worker* worker : workers) worker->command.task = task;
  run_.supervisor.ask(workers);
  for (Worker* worker : workers) worker->command.gpus_to_lock.clear();
  for (auto& gpu : run_.report.node.gpus) {
    for (const auto& listed : workers.front()->reply.gpus.value_or(std::vector<Gpu>{})) {
      if (listed.id() == gpu.id()) gpu.cuda = listed.cuda;
    }
  }
  return cause_among(workers);
}

std::optional<Incident> GpuGroup::open_ranks() {
  if (ranks_.front().is_open) return std::nullopt;
  const os::TraceSpan span("opening the ranks' GPUs");
  // A lock has one holder: the pairs' worker where there is one, and otherwise each GPU's first rank.
  for (std::size_t rank = 0; rank < gpus_.size() && !pairs_.process; ++rank)
    ranks_[rank].command.gpus_to_lock = {gpus_[rank]};
  return ask(Task::open_gpu, addresses_of(ranks_));
}

std::optional<Incident> GpuGroup::open_pairs() {
  if (pairs_.is_open) return std::nullopt;
  pairs_.command.gpus_to_lock = gpus_;
  if (auto incident = ask(Task::lock_gpus, {&pairs_})) return incident;
  if (early_check_ != nullptr) {
    if (auto incident = open_ranks()) return incident;
    for (auto& rank : ranks_) rank.command.starts_early = true;
    run_.start_check(*early_check_, 1, addresses_of(ranks_), Supervisor::Bond::all_or_none);
  }
  const os::TraceSpan span("opening the pairs' GPUs, and setting NCCL up");
  if (auto incident = ask(Task::open_gpu, {&pairs_})) return incident;
  // NCCL's set-up could disturb the copies, which matters only where their speed is judged.
  if (run_.report.request.rehearsal == 0) run_.supervisor.wait_until_ready(addresses_of(ranks_));
  return std::nullopt;
}

std::optional<Incident> GpuGroup::run_on_workers(const CheckSpec& spec, int number) {
  const auto started = std::exchange(starting_, {});
  run_.supervisor.wait(started);
  if (auto incident = cause_among(started)) return incident;

  const bool of_pairs = spec.scope == Scope::pairs;
  const auto workers = of_pairs ? std::vector{&pairs_} : addresses_of(ranks_);
  // Whatever happened to the ranks during an early set-up is still in their replies.
  if (of_pairs || !ranks_.front().command.starts_early) {
    if (auto incident = of_pairs ? open_pairs() : open_ranks()) return incident;
    run_.start_check(spec, number, workers, Supervisor::Bond::all_or_none);
  }
  run_.finish_check(spec, number, workers, [&] { return std::vector{result_so_far(spec)}; });
  for (Worker* worker : workers) worker->command.starts_early = false;
  return cause_among(workers);
}

Result GpuGroup::result_so_far(const CheckSpec& spec) const {
  RankResults ranks;
  for (const auto& worker : ranks_) {
    if (worker.reply.result) ranks.add(*worker.reply.result, worker.command.gpu.id());
  }
  auto result = spec.scope == Scope::ranks ? ranks.combined() : pairs_.reply.result.value_or(Result{});
  result.check = spec.id;
  result.gpus = ids_;
  result.rehearsal = run_.report.request.rehearsal > 0;
  return result;
}

void GpuGroup::attempt(const CheckSpec& spec, int number) {
  const os::Stopwatch clock;
  const auto incident = run_on_workers(spec, number);
  auto result = result_so_far(spec);
  result.seconds = clock.seconds();
  if (incident || exclusive_) run_.supervisor.cancel(all_workers());
  if (incident && !run_.supervisor.interrupted()) {
    result.status = Status::error;
    result.reason = incident->detail;
    run_.report.incidents.push_back(*incident);
    stopped_ = spec.id + " ended in a fault";
  }
  add_attempt(run_.report.results, std::move(result));
}

void GpuGroup::measure(const CheckSpec& spec) {
  auto& results = run_.report.results;
  if (stopped_)
    return results.push_back({.check = spec.id, .gpus = ids_, .status = Status::skipped, .reason = stopped_});
  run_.options.on_progress(spec.id);
  attempt(spec, 1);
  if (!run_.supervisor.interrupted() && verdict::deserves_second_attempt(run_.report, results.back())) attempt(spec, 2);
}

}  // namespace gpuvet::run
