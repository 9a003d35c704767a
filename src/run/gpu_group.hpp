// The checks that need several GPUs at once. They get workers of their own, each of which sees all of those GPUs: one
// for the pairs, and one for each rank of NCCL.
//
//     pairs:  start CUDA | lock |         | open all GPUs  | link.peer |
//     ranks:  start CUDA |      | open one | set NCCL up   |   wait    | collective
#pragma once

#include "run/run_state.hpp"

namespace gpuvet::run {

class GpuGroup {
 public:
  /// `gpus` may be loaded. A single-GPU simulation takes the first for every rank. `first` is the group's first check,
  /// and `for_ranks` its check of ranks, or null. The workers start CUDA at once, but open no context before measure().
  GpuGroup(RunState& run, std::vector<Gpu> gpus, const CheckSpec& first, const CheckSpec* for_ranks);
  GpuGroup(const GpuGroup&) = delete;
  GpuGroup& operator=(const GpuGroup&) = delete;
  ~GpuGroup();

  /// Why a group of these could measure nothing.
  static std::optional<std::string> obstacle(const std::vector<Gpu>& gpus, const Request& request);

  /// Adds one result for all the GPUs to the report, and any incident. No other worker may hold the GPUs.
  void measure(const CheckSpec& spec);
  /// After the last check. See Supervisor::give_notice.
  void give_notice();

 private:
  std::vector<Worker*> all_workers();
  /// The one of the workers' incidents that caused the others, with the GPUs at fault.
  std::optional<Incident> cause_among(const std::vector<Worker*>& workers) const;
  std::optional<Incident> ask(Task task, const std::vector<Worker*>& workers);
  std::optional<Incident> open_ranks();
  std::optional<Incident> open_pairs();
  std::optional<Incident> run_on_workers(const CheckSpec& spec, int number);
  Result result_so_far(const CheckSpec& spec) const;
  void attempt(const CheckSpec& spec, int number);

  RunState& run_;
  /// Each GPU once, even in a single-GPU simulation.
  std::vector<Gpu> gpus_;
  std::vector<std::string> ids_;
  Worker pairs_;
  std::vector<Worker> ranks_;
  /// Those that have been told to start CUDA, and have not been waited for.
  std::vector<Worker*> starting_;
  /// The check whose ranks set themselves up before the pairs are measured. Null if there is none.
  const CheckSpec* early_check_ = nullptr;
  bool exclusive_ = false;
  /// Why the group gets no more work.
  std::optional<std::string> stopped_;
};

}  // namespace gpuvet::run
