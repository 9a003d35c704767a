// One run of the user's command on one GPU.
//
// Each run has a keeper, a child process of gpuvet that starts the command and reports its outcome. If gpuvet is
// killed, the keeper outlives it just long enough to kill everything that the command started and to clean up.
#pragma once

#include <sys/types.h>

#include "model/replay.hpp"
#include "os/files.hpp"
#include "os/stopwatch.hpp"
#include "replay/private_view.hpp"

namespace gpuvet::replay {

class Job {
 public:
  /// `view` is null if the command runs in the user's folder itself.
  Job(const Replay& plan, std::string gpu, const PrivateView* view);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  /// Ends the run, and frees its space on the disk.
  ~Job();

  /// It is true too once the run has taken longer than `most_seconds`. It never blocks.
  bool has_ended(double most_seconds);
  /// Call it once, after has_ended().
  ReplayRun outcome();

  /// Most programs ignore a failed write, so after this the output proves nothing.
  void note_full_disk() { met_full_disk_ = true; }
  /// Starts to end the run, and does not wait.
  void stop() const;

 private:
  bool has_report() const;

  std::string gpu_;
  pid_t keeper_ = -1;
  os::Descriptor reports_;
  os::AwakeStopwatch clock_;
  bool met_full_disk_ = false;
};

}  // namespace gpuvet::replay
