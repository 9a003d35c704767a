// Runs parts of later checks ahead of their turn, beside work that they cannot disturb.
//
//     main thread:  CUDA context | memory.bandwidth | memory.integrity   | compute.cores | compute.vector | ...
//     preload:                   | read cuBLASLt    |                    |               |                |
//     prepare:                   | pin memory       | cuBLASLt's kernels                                  |
//     head start:                |                  | link.host's copies |               |                |
#pragma once

#include <future>
#include <map>

#include "checks/catalog.hpp"

namespace gpuvet::worker {

class Lookahead {
 public:
  using Check = checks::Check;
  /// Runs a check's head start on the calling thread.
  using RunHeadStart = std::function<Result(const Check&, gpu::View scratch)>;

  /// `set_stage` tells the supervisor what a crash or a hang would now be blamed on. `while_waiting` is called every
  /// few milliseconds of a wait, and may throw.
  Lookahead(const std::vector<Check>& catalog, std::function<void(const std::string&)> set_stage,
            std::function<void()> while_waiting);

  /// Starts the set-ups that have chosen this opening, for the checks of the request that are still to come.
  void prepare(checks::Opening opening, const Command& command);
  /// Waits for all set-ups. The stage is `command.check` afterwards.
  void wait(const Command& command) const;
  /// Not valid where the check's set-up has not been started.
  std::shared_future<std::shared_ptr<void>> preparation_of(const Check& check) const;

  /// See checks::Uplink::lend.
  void lend(gpu::View scratch, const std::function<void()>& untimed_work, const Command& command,
            const RunHeadStart& run);
  /// What the check's head start has measured, once. It throws what that threw.
  Result take_head_start(const Check& check);

 private:
  std::vector<const Check*> later_checks(const Command& command) const;
  /// Returns false if the future was ready at once. Otherwise it has set the stage.
  template <class Future>
  bool wait_for(const Future& future, const std::string& stage) const;

  const std::vector<Check>& catalog_;
  std::function<void(const std::string&)> set_stage_;
  std::function<void()> while_waiting_;
  std::map<std::string, std::future<void>> preloads_;
  std::map<std::string, std::shared_future<std::shared_ptr<void>>> preparations_;
  std::map<std::string, std::future<Result>> head_starts_;
};

}  // namespace gpuvet::worker
