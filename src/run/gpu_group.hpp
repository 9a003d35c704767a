// The checks that need several GPUs at once. They get workers of their own, each of which sees all of those GPUs.
#pragma once

#include "run/run_state.hpp"

namespace gpuvet::run {

class GpuGroup {
 public:
  /// `gpus` may be loaded, and no other worker holds them. A rehearsal takes the first for every rank.
  GpuGroup(RunState& run, std::vector<Gpu> gpus);
  GpuGroup(const GpuGroup&) = delete;
  GpuGroup& operator=(const GpuGroup&) = delete;
  ~GpuGroup();

  /// Why a group of these could measure nothing.
  static std::optional<std::string> obstacle(const std::vector<Gpu>& gpus, const Request& request);

  /// Adds one result for all the GPUs to the report, and any incident. `ranks_follow`: a later check needs every rank.
  void measure(const CheckSpec& spec, bool ranks_follow);

 private:
  std::vector<Worker*> first_workers(std::size_t count);
  /// The one of the workers' incidents that caused the others, with the GPUs at fault.
  std::optional<Incident> cause_among(const std::vector<Worker*>& workers) const;
  std::optional<Incident> open(std::size_t count);
  Result result_so_far(const CheckSpec& spec) const;
  void attempt(const CheckSpec& spec, int number, std::size_t workers_to_open);

  RunState& run_;
  /// Each GPU once, even in a rehearsal.
  std::vector<Gpu> gpus_;
  std::vector<std::string> ids_;
  /// One for each rank. The first also measures the pairs.
  std::vector<Worker> workers_;
  bool exclusive_ = false;
  /// Why the group gets no more work.
  std::optional<std::string> stopped_;
};

}  // namespace gpuvet::run
