#include "run/watch_session.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/text.hpp"
#include "run/after_load.hpp"

namespace gpuvet::run {
namespace {

// GPM needs over 100 ms between two readings. Only a short watch samples that fast.
constexpr double shortest_interval = 0.15, usual_interval = 2, wanted_samples = 10;
// A sample of an H100 costs about 4.5 ms of CPU time, so this keeps any number of GPUs near 1% of a core.
constexpr double interval_per_gpu = 0.375;
// The first intervals are shorter, so that the screen fills at once, and an early Ctrl-C still has a verdict.
constexpr double interval_growth = 0.25;
// Each worker that hangs inside the driver is left behind, as nothing can end it.
constexpr std::size_t most_failures_in_a_row = 3;

/// Varies by 20% either way, so that clock and power readings do not keep meeting the same part of a training step.
double varied(double interval, std::int64_t number) {
  const double ramped = std::min(interval, interval_growth * static_cast<double>(number + 1));
  return ramped * (0.8 + 0.4 * std::fmod(static_cast<double>(number) * std::numbers::phi, 1.0));
}

}  // namespace

WatchSession::WatchSession(WatchOptions options)
    : options_(std::move(options)),
      supervisor_(options_.machine.worker_program, options_.machine.request.timeout_seconds),
      sampler_{.command = {.task = Task::sample, .root = options_.machine.probe.root, .watched_pid = options_.command}},
      report_{.version = GPUVET_VERSION, .started = time_now(), .request = options_.machine.request} {
  report_.request.level = Level::passive;
  report_.request.checks = {watch_check};
  report_.watch = Recording{.baseline = options_.baseline};
}

void WatchSession::take_sample() {
  supervisor_.ask({&sampler_});
  auto& reply = sampler_.reply;
  report_.seconds = clock_.seconds();
  if (reply.incident) failures_.push_back(*reply.incident);
  if (!reply.watch) return;
  // A new worker's first answer only starts its counters, and does not show that sampling works again.
  if (reply.watch->sample.seconds > 0 && !failures_.empty()) {
    reply.watch->unread.push_back({"part of the watch", {}, "the driver gave no answer: " + failures_.back().detail});
    failures_.clear();
  }
  report_.watch->add(std::move(*reply.watch), report_.seconds);
}

void WatchSession::record() {
  take_sample();
  // Reading the machine would only hang again. It meets any other failure too, and says more about it.
  if (!failures_.empty() && failures_.back().kind == IncidentKind::hang) return;
  failures_.clear();
  probe_node(supervisor_, node_reader_, options_.machine.probe, report_);
  report_.finished = !supervisor_.interrupted();
  if (!report_.finished) return;
  for (const auto& gpu : report_.node.gpus) {
    if (!gpu.selected || !responds(report_, gpu)) continue;
    report_.watch->gpus.push_back(gpu.id());
    sampler_.command.group.push_back({.index = gpu.index,
                                      .uuid = gpu.uuid,
                                      .pci = gpu.pci,
                                      .mig = gpu.mig,
                                      .memory = gpu.memory,
                                      .usage = gpu.usage});
  }
  if (report_.watch->gpus.empty()) return;

  clock_ = {};
  const double duration = options_.seconds.value_or(std::numeric_limits<double>::infinity());
  const double longest_interval =
      std::max(usual_interval, interval_per_gpu * static_cast<double>(report_.watch->gpus.size()));
  const double interval = std::clamp(duration / wanted_samples, shortest_interval, longest_interval);
  for (std::int64_t number = 0; !supervisor_.interrupted(); ++number) {
    const bool is_last = number > 0 && clock_.seconds() + shortest_interval / 2 >= duration;
    take_sample();
    if (failures_.empty() && !report_.watch->samples.empty()) options_.on_sample(report_);
    const bool gives_up =
        failures_.size() == most_failures_in_a_row || (!failures_.empty() && clock_.seconds() >= duration);
    if (is_last || gives_up) return;
    interrupt_.wait(std::min(varied(interval, number), std::max(shortest_interval, duration - clock_.seconds())));
  }
}

Report WatchSession::finish() {
  if (!failures_.empty()) {
    report_.incidents.push_back(failures_.back());
  } else if (!report_.watch->gpus.empty()) {
    std::vector<Gpu*> watched;
    for (auto& gpu : report_.node.gpus) {
      if (contains(report_.watch->gpus, gpu.id())) watched.push_back(&gpu);
    }
    read_after_load(supervisor_, node_reader_, watched, report_);
  }
  Supervisor::dismiss({&sampler_, &node_reader_});
  report_.seconds = clock_.seconds();
  return report_;
}

}  // namespace gpuvet::run
