// The checks that run on each GPU alone, all GPUs side by side. Each GPU has a worker that sees no other.
#pragma once

#include "run/admission.hpp"
#include "run/run_state.hpp"

namespace gpuvet::run {

class GpuWorkers {
 public:
  /// It takes over the processes of the probe's `readers`, and dismisses those that it does not need.
  GpuWorkers(RunState& run, std::vector<SelectedGpu>& gpus, std::vector<Worker>& readers);
  GpuWorkers(const GpuWorkers&) = delete;
  GpuWorkers& operator=(const GpuWorkers&) = delete;
  ~GpuWorkers();

  /// Adds a result for each GPU to the report, and any incidents.
  void measure(const CheckSpec& spec);
  /// After the last check. See Supervisor::give_notice.
  void give_notice() { Supervisor::give_notice(addresses_of(workers_)); }

 private:
  std::vector<Worker*> workers_where(const std::function<bool(const SelectedGpu&, const Worker&)>& wanted);
  SelectedGpu& gpu_of(const Worker* worker) { return gpus_[worker - workers_.data()]; }
  const Result* result_of(const CheckSpec& spec, const SelectedGpu& selected) const;
  void add_incident(Worker& worker);
  void open_gpus();
  void assign_first_turns();
  void attempt(const CheckSpec& spec, int number, const std::vector<Worker*>& workers);

  RunState& run_;
  std::vector<SelectedGpu>& gpus_;
  /// One for each of `gpus_`.
  std::vector<Worker> workers_;
};

}  // namespace gpuvet::run
