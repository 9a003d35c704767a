// Runs workers under a deadline. It calls neither CUDA nor NVML, as both hang on sick machines.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <set>

#include "os/child.hpp"
#include "os/interrupt.hpp"
#include "os/stopwatch.hpp"
#include "protocol/worker.hpp"

namespace gpuvet::run {

/// The place of one worker. Its process starts with the first command, and again with the next one after a fault.
struct Worker {
  Command command;
  /// All that the worker said to the last command. A crash or a hang is its incident.
  Event reply;
  double seconds = 0;
  std::unique_ptr<os::Child> process;
  /// The library that its process is loading, if any. A load can go on from one command to the next.
  std::string loading;
  /// Whether its process has done Task::open_gpu.
  bool is_open = false;

  bool has_gpu() const { return command.gpu.uuid.known() || command.gpu.pci.known(); }
  /// False where the run was interrupted before the worker had anything to show.
  bool has_outcome() const { return reply.done || reply.result; }
};

std::vector<Worker*> addresses_of(std::vector<Worker>& workers);

class Supervisor {
 public:
  /// `timeout_seconds` is the longest that a worker may stay silent.
  Supervisor(std::vector<std::string> worker_program, double timeout_seconds);

  /// all_or_none: the workers cannot go on without each other, so all are stopped once one has a fault or skips.
  enum class Bond { independent, all_or_none };

  /// Sends each worker its command, and waits until each has answered, crashed or been stopped for hanging.
  /// After Ctrl-C or SIGTERM it returns at once, and the replies that had not come are not `done`.
  void ask(const std::vector<Worker*>& workers, Bond bond = Bond::independent);

  /// The two halves of ask(). In between, these workers are supervised during the waits for any others. They must
  /// stay at their addresses until they have been waited for or cancelled.
  void start(const std::vector<Worker*>& workers, Bond bond = Bond::independent);
  void wait(const std::vector<Worker*>& workers);
  /// As wait(), but it also returns once they are all `ready`. They go on only during wait().
  void wait_until_ready(const std::vector<Worker*>& workers);
  /// Dismisses workers that may still have a command.
  void cancel(const std::vector<Worker*>& workers);

  bool interrupted() const { return interrupt_.happened(); }

  /// Called for a worker that has just said something, or died.
  std::function<void(const Worker&)> on_event = [](const Worker&) {};

  /// Called with what a worker is about to do. The worker waits until it returns.
  std::function<void(const std::string&)> on_announcement = [](const std::string&) {};
  /// Turns the offers of these workers into those of all, where there are more on other hosts.
  std::function<void(std::vector<std::string>&)> on_meeting = [](std::vector<std::string>&) {};

  /// Ends the workers' processes, all at once.
  static void dismiss(const std::vector<Worker*>& workers);
  /// Lets idle workers begin to end, which takes CUDA about 0.1 s. They must be dismissed next.
  static void give_notice(const std::vector<Worker*>& workers);

 private:
  struct Pending {
    Worker* worker;
    os::Stopwatch asked;
    os::AwakeStopwatch silence;
  };
  /// Workers that were started together. They meet only each other.
  struct Batch {
    std::vector<Worker*> workers;
    Bond bond;
    std::vector<Pending> pending;

    bool has_any_of(const std::vector<Worker*>& others) const;
    bool is_ready() const;
  };
  void supervise(const std::vector<Worker*>& awaited, bool until_ready);
  void wait_for_any_event();
  void retire_finished(Batch& batch);
  void resume_if_met(std::vector<Pending>& pending) const;

  std::vector<std::string> program_;
  double timeout_seconds_;
  os::Interrupt interrupt_;
  std::list<Batch> batches_;
  /// The GPUs that its workers have locked.
  std::set<std::string> locked_;
};

}  // namespace gpuvet::run
