// The worker's side of `gpuvet watch`: reads the GPUs, their processes and NCCL's RAS each time that the supervisor
// asks. Any of these can hang, which is why the supervisor (run/watch_session.hpp) does none of it.
#pragma once

#include <list>
#include <map>

#include "watch/gpu_meter.hpp"
#include "watch/process_identity.hpp"
#include "watch/process_meter.hpp"
#include "watch/ras_poller.hpp"

namespace gpuvet::watch {

class JobSampler {
 public:
  /// Starts to listen for Xids on all GPUs, and notes their processes, so that a failure is seen even while the rest of
  /// the machine is still being read. `command` is the process of `watch -- COMMAND`, or 0.
  JobSampler(const inventory::Nvml& nvml, inventory::Path root, std::int64_t command);

  /// The time since the last call. The first call that names GPUs starts their counters, and has no sample yet.
  WatchUpdate sample(const std::vector<Gpu>& gpus);

 private:
  struct Card {
    nvmlDevice_t device = nullptr;
    /// Why its Xids cannot be received.
    std::optional<Unknown> no_events;
    std::vector<std::int64_t> first_pids;
    /// Its memory is in use, and NVML lists no process, as for a job in another container.
    bool hides_processes = false;
  };
  struct Tracked {
    ProcessIdentity identity;
    ProcessMeter meter;
    /// Whether the supervisor has its identity as it is now.
    bool told = false;
  };

  void start_meters(const std::vector<Gpu>& gpus, WatchUpdate& update);
  const Tracked& track(std::int64_t pid, SharedFiles& files);
  void read_gpus(WatchUpdate& update);
  void read_processes(WatchUpdate& update);
  void read_xids(WatchUpdate& update) const;
  void read_ras(WatchUpdate& update);
  void join_job(int job, const RasAnswer& answer);

  const inventory::Nvml& nvml_;
  inventory::Path root_;
  std::int64_t command_;
  nvmlEventSet_t events_ = nullptr;
  std::map<int, Card> cards_;
  /// For each watched GPU, its card's index and its meter.
  std::list<std::pair<int, GpuMeter>> meters_;
  std::map<std::int64_t, Tracked> processes_;
  /// By job.
  std::map<int, RasPoller> pollers_;
  os::Stopwatch since_sample_;
};

}  // namespace gpuvet::watch
