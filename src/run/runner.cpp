#include "run/runner.hpp"

#include <algorithm>
#include <utility>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "run/after_load.hpp"
#include "run/gpu_group.hpp"
#include "run/gpu_workers.hpp"
#include "run/host_checks.hpp"

namespace gpuvet::run {
namespace {

/// Whether a check of the GPUs measures no speed, so that the start of other processes cannot disturb it.
bool only_counts(const CheckSpec& spec) {
  return spec.scope == Scope::gpu &&
         std::ranges::all_of(spec.metrics, [](const MetricSpec& metric) { return metric.better == Better::neither; });
}

/// Hands each check to the workers that its scope calls for.
class Schedule {
 public:
  explicit Schedule(const RunOptions& options) : run_(options) {
    options.on_progress("reading the machine");
    // So that a run which dies now does not leave an earlier one's verdict in its place.
    run_.checkpoints.save(run_.report);
    gpu_readers_ = probe_node(run_.supervisor, node_reader_, options.probe, run_.report);
    gpus_ = selected_gpus(run_.report);
  }

  void run_checks(std::vector<CheckSpec> checks) {
    std::erase_if(checks, [&](const CheckSpec& spec) { return !contains(run_.report.request.checks, spec.id); });
    run_.checkpoints.save(run_.report);
    for (auto spec = checks.begin(); spec != checks.end() && !run_.supervisor.interrupted(); ++spec) {
      const auto for_ranks = std::ranges::find(spec, checks.end(), Scope::ranks, &CheckSpec::scope);
      const auto* next_for_ranks = for_ranks == checks.end() ? nullptr : &*for_ranks;
      const auto between_gpus = std::ranges::find_if(spec, checks.end(), &CheckSpec::is_between_gpus);
      if (only_counts(*spec) && gpu_workers_ && between_gpus != checks.end())
        start_group(*between_gpus, next_for_ranks);
      run_check(*spec, next_for_ranks);
      run_.checkpoints.save(run_.report);
    }
    if (!admitted_ || run_.supervisor.interrupted()) return;
    if (gpu_workers_) gpu_workers_->give_notice();
    if (group_) group_->give_notice();
    read_after_load(run_.supervisor, node_reader_, reachable_gpus(), run_.report);
  }

  void read_cuda_facts() { probe_cuda(run_.supervisor, run_.options.probe.root, run_.report); }

  Report finish() {
    group_.reset();
    gpu_workers_.reset();
    run_.report.finished = !run_.supervisor.interrupted();
    auto readers = addresses_of(gpu_readers_);
    readers.push_back(&node_reader_);
    Supervisor::dismiss(readers);
    run_.report.seconds = run_.checkpoints.seconds();
    return run_.report;
  }

 private:
  /// `for_ranks` is the next check that needs a worker for each rank, which may be this one. Null if there is none.
  void run_check(const CheckSpec& spec, const CheckSpec* for_ranks) {
    auto& results = run_.report.results;
    if (spec.scope == Scope::node)
      return spec.metrics.empty() ? results.push_back({.check = spec.id}) : measure_host(run_, spec);
    if (spec.scope == Scope::ports && !has_ports_to_measure(run_.report.node))
      return results.push_back({.check = spec.id, .status = Status::skipped, .reason = "no RDMA port is active"});
    if (spec.loads_gpu() && !gpus_.empty() && !std::exchange(admitted_, true)) admit(gpus_, run_.report);
    if (spec.scope == Scope::ports) {
      gpu_workers_.reset();
      measure_ports(run_, spec, loadable_gpus());
    } else if (gpus_.empty()) {
      results.push_back({.check = spec.id, .status = Status::skipped, .reason = "no GPU to test"});
    } else if (spec.scope == Scope::facts) {
      add_results_from_facts(spec);
    } else if (spec.is_between_gpus()) {
      measure_between_gpus(spec, for_ranks);
    } else {
      measure_each_gpu(spec);
    }
    if (spec.scope == Scope::devices) measure_other_devices(run_, spec);
  }

  void add_results_from_facts(const CheckSpec& spec) {
    const bool no_nvml = std::ranges::count(run_.report.incidents, IncidentKind::no_nvml, &Incident::kind) > 0;
    for (const auto& selected : gpus_) {
      auto& result = run_.report.results.emplace_back(Result{.check = spec.id, .gpus = {selected.gpu->id()}});
      if (!no_nvml && selected.answered_nvml) continue;
      result.status = no_nvml ? Status::skipped : Status::error;
      result.reason = no_nvml ? "NVML is missing" : selected.stopped;
    }
  }

  void measure_each_gpu(const CheckSpec& spec) {
    if (!gpu_workers_) gpu_workers_.emplace(run_, gpus_, gpu_readers_);
    gpu_workers_->measure(spec);
  }

  void measure_between_gpus(const CheckSpec& spec, const CheckSpec* for_ranks) {
    Result skipped{.check = spec.id, .status = Status::skipped};
    const auto loadable = loadable_gpus();
    for (const auto& selected : gpus_) skipped.gpus.push_back(selected.gpu->id());
    skipped.reason = GpuGroup::obstacle(loadable, run_.report.request);
    if (skipped.reason) return run_.report.results.push_back(skipped);
    start_group(spec, for_ranks);
    gpu_workers_.reset();
    group_->measure(spec);
  }

  /// Its workers start CUDA in the background. One that was started before a GPU dropped out is replaced.
  void start_group(const CheckSpec& first, const CheckSpec* for_ranks) {
    const auto loadable = loadable_gpus();
    const auto ids = mapped(loadable, &Gpu::id);
    if ((group_ && ids == group_ids_) || GpuGroup::obstacle(loadable, run_.report.request)) return;
    group_.emplace(run_, loadable, first, for_ranks);
    group_ids_ = ids;
  }

  std::vector<Gpu> loadable_gpus() const {
    std::vector<Gpu> loadable;
    for (const auto& selected : gpus_) {
      if (!selected.stopped) loadable.push_back(*selected.gpu);
    }
    return loadable;
  }

  /// Asking NVML about any other would cost the timeout again.
  std::vector<Gpu*> reachable_gpus() const {
    std::vector<Gpu*> reachable;
    for (const auto& selected : gpus_) {
      const auto cuts_it_off = [&](const Incident& incident) {
        return contains(incident.gpus, selected.gpu->id()) &&
               (incident.kind == IncidentKind::hang || incident.kind == IncidentKind::gpu_lost);
      };
      if (selected.answered_nvml && std::ranges::none_of(run_.report.incidents, cuts_it_off))
        reachable.push_back(selected.gpu);
    }
    return reachable;
  }

  RunState run_;
  Worker node_reader_;
  std::vector<Worker> gpu_readers_;
  std::vector<SelectedGpu> gpus_;
  bool admitted_ = false;
  /// Never both with contexts: each locks the GPUs, and in exclusive mode a GPU takes one process at a time.
  std::optional<GpuWorkers> gpu_workers_;
  std::optional<GpuGroup> group_;
  std::vector<std::string> group_ids_;
};

}  // namespace

Report run_checks(const std::vector<CheckSpec>& catalog, const RunOptions& options) {
  Schedule schedule(options);
  schedule.run_checks(catalog);
  return schedule.finish();
}

Report take_inventory(const RunOptions& options) {
  Schedule schedule(options);
  schedule.read_cuda_facts();
  return schedule.finish();
}

}  // namespace gpuvet::run
