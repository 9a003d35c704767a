#include "run/runner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/occupancy.hpp"
#include "model/topology.hpp"
#include "run/after_load.hpp"
#include "run/attempts.hpp"
#include "run/team.hpp"
#include "verdict/judge.hpp"

namespace gpuvet::run {
namespace {

/// One selected GPU, and the worker that serves it.
struct Lane {
  Gpu* gpu;
  Worker worker;
  /// Why it gets no more load.
  std::optional<std::string> stopped;
};
using Lanes = std::vector<Lane*>;

std::vector<Worker*> workers_of(const Lanes& lanes) {
  std::vector<Worker*> workers(lanes.size());
  std::ranges::transform(lanes, workers.begin(), [](Lane* lane) { return &lane->worker; });
  return workers;
}

Result result_in(const Worker& worker) {
  auto result = worker.reply.result.value_or(Result{});
  result.check = worker.command.check;
  result.gpus = {worker.command.gpu.id()};
  result.seconds = worker.seconds;
  return result;
}

std::optional<Incident> reason_not_to_load(const Gpu& gpu, bool force) {
  if (gpu.usage.compute_mode.value_or(ComputeMode::shared) == ComputeMode::prohibited) {
    return Incident{.kind = Trouble::prohibited, .detail = "its compute mode is prohibited"};
  }
  if (gpu.mig_enabled.value_or(false) && !gpu.mig) {
    return Incident{.kind = Trouble::mig_empty, .detail = "MIG is on, and no instance can be seen"};
  }
  if (const auto user = other_user(gpu); user && !force) return Incident{.kind = Trouble::in_use, .detail = *user};
  return std::nullopt;
}

class Run {
 public:
  explicit Run(const RunOptions& options)
      : options_(options), supervisor_(options.worker_program, options.request.timeout_seconds) {
    report_.version = GPUVET_VERSION;
    report_.started = time_now();
    report_.request = options.request;
    report_.finished = false;
    report_.order = options.order;
    report_.baseline = options.baseline;
    supervisor_.on_news = [this](const Worker& worker) { hear(worker); };
  }

  Report vet(const std::vector<CheckSpec>& catalog) {
    return probe_then([&] {
      checkpoint();
      for (const auto& spec : catalog) {
        if (!contains(report_.request.checks, spec.id) || supervisor_.interrupted()) continue;
        if (spec.needs_team() && !lanes_.empty()) {
          measure_as_team(spec);
        } else if (spec.loads_gpu() && !lanes_.empty()) {
          measure(spec);
        } else {
          note_passive(spec);
        }
        if (spec.scope == Scope::devices) measure_other_devices(spec);
        checkpoint();
      }
      if (!admitted_ || supervisor_.interrupted()) return;
      std::vector<Gpu*> loaded;
      for (const Lane* lane : lanes_where([&](const Lane& lane) { return !is_unreachable(*lane.gpu); }))
        loaded.push_back(lane->gpu);
      read_after_load(supervisor_, keeper_, loaded, report_);
    });
  }

  Report inventory() {
    return probe_then([&] { probe_cuda(supervisor_, options_.probe.root, report_); });
  }

 private:
  Report probe_then(const std::function<void()>& after_probe) {
    options_.on_progress("reading the machine");
    probe_node(supervisor_, keeper_, options_.probe, report_);
    for (auto& gpu : report_.node.gpus) {
      if (gpu.selected) lanes_.push_back({.gpu = &gpu});
    }
    after_probe();
    team_.reset();
    report_.finished = !supervisor_.interrupted();
    auto workers = workers_of(lanes_where([](const Lane&) { return true; }));
    workers.push_back(&keeper_);
    Supervisor::dismiss(workers);
    report_.seconds = clock_.seconds();
    return report_;
  }

  void checkpoint() {
    report_.seconds = clock_.seconds();
    options_.on_checkpoint(report_);
    since_checkpoint_ = {};
  }

  /// In a long check: shows how it goes, and keeps the saved report up with it.
  void hear(const Worker& worker) {
    if (worker.command.task != Task::run_check || worker.seconds < 1) return;
    const auto& check = worker.command.check;
    const auto asked =
        lanes_where([&](const Lane& lane) { return lane.worker.command.check == check && !lane.stopped; });
    if (!worker.reply.note.empty() && since_note_.seconds() > 0.5) {
      since_note_ = {};
      const auto ended = std::ranges::count_if(asked, [](const Lane* lane) { return lane->worker.reply.done; });
      options_.on_progress(fmt::format("{}: {}{}", report_.node.label(worker.command.gpu.id()), worker.reply.note,
                                       ended > 0 ? fmt::format(" ({} ended)", ended) : ""));
    }
    if (check != "burn" || since_checkpoint_.seconds() < 10) return;
    const auto settled = report_.results.size();
    for (const Lane* lane : asked) {
      if (lane->worker.reply.result) report_.results.push_back(result_in(lane->worker));
    }
    checkpoint();
    report_.results.resize(settled);
  }

  Lanes lanes_where(const std::function<bool(const Lane&)>& keep) {
    Lanes kept;
    for (auto& lane : lanes_) {
      if (keep(lane)) kept.push_back(&lane);
    }
    return kept;
  }

  bool is_unreachable(const Gpu& gpu) const {
    return std::ranges::any_of(report_.incidents, [&](const Incident& incident) {
      return contains(incident.gpus, gpu.id()) &&
             (incident.kind == Trouble::hang || incident.kind == Trouble::gpu_lost ||
              incident.stage.starts_with("NVML"));
    });
  }

  void note_passive(const CheckSpec& spec) {
    if (spec.scope == Scope::node) return report_.results.push_back({.check = spec.id});
    if (lanes_.empty())
      report_.results.push_back({.check = spec.id, .status = Status::skipped, .reason = "no GPU to test"});
    const bool no_nvml = std::ranges::count(report_.incidents, Trouble::no_nvml, &Incident::kind) > 0;
    for (const auto& lane : lanes_) {
      auto& result = report_.results.emplace_back(Result{.check = spec.id, .gpus = {lane.gpu->id()}});
      if (no_nvml || !responds(report_, *lane.gpu)) {
        result.status = no_nvml ? Status::skipped : Status::error;
        result.reason = no_nvml ? "NVML is missing" : "the GPU did not answer NVML";
      }
    }
  }

  void note_incident(const Lane& lane, Incident incident) {
    incident.gpus = {lane.gpu->id()};
    report_.incidents.push_back(std::move(incident));
  }

  /// Decides, from the facts read before any load of ours, which GPUs may be loaded.
  void admit() {
    admitted_ = true;
    for (auto& lane : lanes_) {
      if (!responds(report_, *lane.gpu)) {
        lane.stopped = "the GPU did not answer NVML";
      } else if (auto incident = reason_not_to_load(*lane.gpu, report_.request.force)) {
        incident->stage = "admission";
        lane.stopped = incident->detail;
        note_incident(lane, *incident);
      }
      lane.worker.command = {.root = options_.probe.root, .gpu = *lane.gpu, .request = report_.request};
      for (const auto* hop : path_to_root(report_.node, lane.gpu->pci.value_or(""))) {
        lane.worker.command.pci_path.push_back(hop->address);
      }
    }
  }

  /// Gives each GPU a worker with a CUDA context: at first, and again after a fault.
  void open_gpus() {
    if (!admitted_) admit();
    const auto closed = lanes_where([](const Lane& lane) { return !lane.stopped && !lane.worker.process; });
    if (closed.empty()) return;
    options_.on_progress("starting CUDA");
    for (Lane* lane : closed) lane->worker.command.task = Task::open_gpu;
    supervisor_.ask(workers_of(closed));
    for (Lane* lane : closed) {
      keep_cuda_facts(lane->worker, *lane->gpu);
      if (const auto& incident = lane->worker.reply.incident) {
        lane->stopped = incident->detail;
        note_incident(*lane, *incident);
      }
    }
  }

  Result collect(const CheckSpec& spec, Lane& lane) {
    const auto& reply = lane.worker.reply;
    auto result = result_in(lane.worker);
    if (reply.incident) {
      result.status = Status::error;
      result.reason = reply.incident->detail;
      note_incident(lane, *reply.incident);
      // A GPU that hung once would cost the timeout again in every later check.
      if (reply.incident->kind == Trouble::hang) lane.stopped = "the GPU hung in " + spec.id;
    }
    return result;
  }

  Result* result_of(const CheckSpec& spec, const Lane& lane) {
    const auto found = std::ranges::find_if(report_.results, [&](const Result& result) {
      return result.check == spec.id && contains(result.gpus, lane.gpu->id());
    });
    return found == report_.results.end() ? nullptr : &*found;
  }

  void attempt(const CheckSpec& spec, const Lanes& lanes, int number) {
    if (lanes.empty()) return;
    options_.on_progress(spec.id + (number > 1 ? ", again" : ""));
    for (Lane* lane : lanes) {
      lane->worker.command.task = Task::run_check;
      lane->worker.command.check = spec.id;
      lane->worker.command.attempt = number;
    }
    supervisor_.ask(workers_of(lanes));
    for (Lane* lane : lanes) {
      if (!lane->worker.reply.done && !lane->worker.reply.result) continue;
      auto result = collect(spec, *lane);
      if (Result* first = result_of(spec, *lane)) {
        *first = merge_attempts(*first, result);
      } else {
        report_.results.push_back(std::move(result));
      }
    }
  }

  /// Another vendor's driver may crash or hang. That says nothing of our GPUs, so it is a skip and no incident.
  void measure_other_devices(const CheckSpec& spec) {
    // Whoever has chosen GPUs, a user or a scheduler, has not chosen these.
    if ((!options_.probe.gpus.empty() || options_.probe.visible_devices) && !report_.request.opencl_cpu) return;
    Worker worker{.command = {.task = Task::run_check, .request = report_.request, .check = spec.id}};
    supervisor_.ask({&worker});
    Supervisor::dismiss({&worker});
    auto result = result_in(worker);
    result.gpus.clear();
    if (const auto& incident = worker.reply.incident) {
      result.status = Status::skipped;
      result.reason = "on a device that is not NVIDIA's: " + incident->detail;
    }
    if (result.metrics.empty() && !worker.reply.incident && !report_.request.opencl_cpu) return;
    std::erase_if(report_.results,
                  [&](const Result& no_gpu) { return no_gpu.check == spec.id && no_gpu.gpus.empty(); });
    report_.results.push_back(std::move(result));
  }

  void measure(const CheckSpec& spec) {
    open_gpus();
    attempt(spec, lanes_where([](const Lane& lane) { return !lane.stopped; }), 1);
    attempt(spec, lanes_where([&](const Lane& lane) {
              const Result* result = result_of(spec, lane);
              return result != nullptr && verdict::deserves_second_attempt(report_, *result);
            }),
            2);
    for (const Lane* lane :
         lanes_where([&](const Lane& lane) { return lane.stopped && result_of(spec, lane) == nullptr; })) {
      report_.results.push_back(
          {.check = spec.id, .gpus = {lane->gpu->id()}, .status = Status::skipped, .reason = lane->stopped});
    }
  }

  void measure_as_team(const CheckSpec& spec) {
    if (!admitted_) admit();
    Result skipped{.check = spec.id, .status = Status::skipped};
    std::vector<Gpu> gpus;
    for (const auto& lane : lanes_) {
      skipped.gpus.push_back(lane.gpu->id());
      if (!lane.stopped) gpus.push_back(*lane.gpu);
    }
    skipped.reason = Team::obstacle(gpus, report_.request);
    if (skipped.reason) return report_.results.push_back(skipped);
    if (!team_) {
      // In exclusive mode a GPU takes one process at a time.
      Supervisor::dismiss(workers_of(lanes_where([](const Lane&) { return true; })));
      team_.emplace(supervisor_, report_, options_.probe.root, gpus);
    }
    std::optional<Result> result;
    supervisor_.on_announcement = [&](const std::string& step) {
      options_.on_announcement(step);
      report_.in_progress = step;
      report_.results.push_back(result ? *result : team_->result_so_far(spec));
      checkpoint();
      report_.results.pop_back();
    };
    options_.on_progress(spec.id);
    result = team_->measure(spec, 1);
    if (result && verdict::deserves_second_attempt(report_, *result)) {
      if (const auto second = team_->measure(spec, 2)) result = merge_attempts(*result, *second);
    }
    supervisor_.on_announcement = [](const std::string&) {};
    report_.in_progress.reset();
    report_.results.push_back(result ? *result : team_->result_so_far(spec));
  }

  const RunOptions& options_;
  os::Stopwatch clock_, since_note_, since_checkpoint_;
  Supervisor supervisor_;
  Report report_;
  Worker keeper_;
  std::vector<Lane> lanes_;
  std::optional<Team> team_;
  bool admitted_ = false;
};

}  // namespace

Report run_checks(const std::vector<CheckSpec>& catalog, const RunOptions& options) {
  return Run(options).vet(catalog);
}

Report take_inventory(const RunOptions& options) { return Run(options).inventory(); }

}  // namespace gpuvet::run
