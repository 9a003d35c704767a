#include "replay/replay.hpp"
#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <cstdlib>
#include <list>
#include "os/lock.hpp"
#include "replay/job.hpp"
#include "run/admission.hpp"
#include "run/run_state.hpp"
#include "verdict/policy.hpp"

namespace gpuvet::replay {

namespace {

// A run hangs where it takes this many times as long as the slowest that has ended, and the second figure at least.
constexpr double most_times_slower = 10, least_patience_seconds = 120;

class ScratchFolder {
 public:
  ScratchFolder() {
    if (mkdtemp(name_.data()) == nullptr) os::throw_errno(name_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { rmdir(name_.c_str()); }
  std::filesystem::path next() { return std::filesystem::path(name_) / std::to_string(used_++); }

 private:
  std::string name_ = std::filesystem::absolute(std::filesystem::temp_directory_path()) / "gpuvet-replay-XXXXXX";
  int used_ = 0;
};

void run_side_by_side(run::RunState& run, const std::vector<std::string>& gpus, Replay& plan) {
  ScratchFolder scratch;
  std::list<Job> jobs;
  for (const auto& gpu : gpus) jobs.emplace_back(plan, gpu, scratch.next());
  std::optional<double> slowest;
  while (!jobs.empty() && !run.supervisor.interrupted()) {
    usleep(5000);
    for (auto job = jobs.begin(); job != jobs.end();) {
      const auto ended = job->outcome(slowest ? std::max(least_patience_seconds, most_times_slower * *slowest) : 1e9);
      job = ended ? jobs.erase(job) : std::next(job);
      if (!ended) continue;
      plan.runs.push_back(*ended);
      run.options.on_progress(fmt::format("{} of {} runs have ended", plan.runs.size(), gpus.size() * plan.repeats));
      if (!ended->digest) continue;
      slowest = std::max(slowest.value_or(0), ended->seconds);
      if (std::ranges::count(plan.runs, ended->gpu, &ReplayRun::gpu) < plan.repeats)
        jobs.emplace_back(plan, ended->gpu, scratch.next());
    }
  }
}

}  // namespace

Report replay_job(const run::RunOptions& options, Replay plan) {
  run::RunState run(options);
  auto& report = run.report;
  run::Worker node_reader;
  run::probe_node(run.supervisor, node_reader, options.probe, report);
  auto selected = run::selected_gpus(report);
  run::admit(selected, report);

  os::DeviceLocks locks;
  std::vector<std::string> free;
  for (auto& [gpu, answered, stopped] : selected) {
    if (!stopped && !locks.take(gpu->id(), gpu->device_file(options.probe.root))) {
      stopped = "another gpuvet run is loading it";
      report.incidents.push_back({Trouble::locked, {gpu->id()}, admission_stage, *stopped});
    }
    if (!stopped) free.push_back(gpu->id());
    report.results.push_back({.check = std::string(verdict::replay_check),
                              .gpus = {gpu->id()},
                              .status = stopped ? Status::skipped : Status::pass,
                              .reason = stopped});
  }
  options.on_progress(fmt::format("running it on {} GPU(s)", free.size()));
  run_side_by_side(run, free, plan);
  report.replay = std::move(plan);
  report.finished = !run.supervisor.interrupted();
  report.seconds = run.checkpoints.seconds();
  return report;
}

}  // namespace gpuvet::replay
