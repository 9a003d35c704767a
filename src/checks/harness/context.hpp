// What a check works with: its GPU, the timer, and the result that it fills. A check never prints or judges.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <stdexcept>

#include "gpu/depth.hpp"
#include "gpu/timer.hpp"
#include "inventory/gpu/nvml_gpu.hpp"
#include "inventory/host/numa.hpp"
#include "protocol/worker.hpp"

namespace gpuvet::checks {

/// Thrown by a check that does not apply, or that lacks an optional library.
struct Skip : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Thrown where a job has started on the GPU. Nothing but the worker catches it.
struct GpuTaken : std::exception {};

/// The times at which a later check's set-up can run without disturbing a measurement.
enum class Opening {
  /// As soon as the worker has its CUDA context. Creating that takes much longer beside other work.
  start_up,
  /// During memory.integrity, which has taken nearly all of the GPU's memory.
  memory_test,
  /// During the burn's long memory patterns, which leave room on the GPU.
  burn
};

/// How a check reaches its worker and the supervisor.
struct Uplink {
  /// Any thread may call it.
  std::function<void(const Event&)> tell;
  /// Waits for the workers of the other GPUs, and returns what each of them offers, this one included.
  std::function<std::vector<std::string>(const Event& with_offer)> meet;
  std::function<bool()> gpu_is_taken = [] { return false; };
  /// Starts Check::prepare of the checks that are still to run and have chosen this opening.
  std::function<void(Opening)> prepare_later_checks = [](Opening) {};
  /// Waits for those. The worker does so itself before a timed check.
  std::function<void()> wait_for_preparations = [] {};
  /// Runs `untimed_work`, and beside it a later check's Check::head_start in `scratch`. Both have ended on return.
  std::function<void(gpu::View scratch, const std::function<void()>& untimed_work)> lend =
      [](gpu::View, const std::function<void()>& untimed_work) { untimed_work(); };
  /// The worker frees it if a job starts while the worker waits for anything.
  std::shared_ptr<std::vector<gpu::Buffer>> spare_memory = std::make_shared<std::vector<gpu::Buffer>>();
};

/// How much of the GPU's memory a Check::head_start gets.
constexpr std::size_t scratch_bytes = 256 * gpu::mib;

using Preparation = std::shared_ptr<void> (*)(const Command&);

class Context {
 public:
  Context(const CheckSpec& spec, const Command& command, const inventory::NvmlGpu* sensors, Uplink uplink);

  const Command& command() const { return command_; }
  const Gpu& gpu() const { return command_.gpu; }
  const CudaFacts& cuda() const { return *command_.gpu.cuda; }
  Plant plant() const { return command_.request.plant; }
  /// Made at first use, so that a check of the host, or of another vendor's device, needs no CUDA.
  const gpu::Stream& stream() const { return stream_ ? *stream_ : stream_.emplace(priority); }
  gpu::Priority priority = gpu::Priority::normal;
  /// Whether a quick check should add its deeper parts.
  bool is_standard() const { return command_.request.level >= Level::standard; }
  Result& result() { return result_; }

  /// Tells the supervisor that the check is alive. measure() does so itself.
  void progress(const std::string& note = "") const {
    give_way();
    uplink_.tell({.note = note});
  }
  /// Throws GpuTaken, as progress() does too.
  void give_way() const {
    if (uplink_.gpu_is_taken()) throw GpuTaken();
  }

  /// These three are for work that is not timed. See Uplink.
  void prepare_later_checks(Opening opening) const { uplink_.prepare_later_checks(opening); }
  void wait_for_preparations() const { uplink_.wait_for_preparations(); }
  void lend(gpu::View scratch, const std::function<void()>& untimed_work) const { uplink_.lend(scratch, untimed_work); }
  /// What this check's Check::prepare has made ahead of time, or else makes now.
  template <class T>
  std::shared_ptr<T> prepared(Preparation prepare) const {
    return std::static_pointer_cast<T>(ahead.valid() ? ahead.get() : prepare(command_));
  }
  std::shared_future<std::shared_ptr<void>> ahead;
  /// GPU memory that one check leaves to the next. The driver clears freed memory, and the next allocation waits for
  /// that. It counts as free, and claim_memory() takes it. See Check::takes_spare_memory.
  std::vector<gpu::Buffer>& spare_memory() const { return *uplink_.spare_memory; }
  /// Of the worker to its GPU's NUMA node, where the GPU has one.
  std::optional<inventory::NumaBinding> binding;

  /// See Uplink::meet.
  std::vector<std::string> meet(const std::string& offer = "") const { return uplink_.meet({.offer = offer}); }
  /// Runs `work` while no other GPU with the same path to host memory does. Every GPU's worker must call it. One with
  /// nothing to do passes an empty function, and costs no turn.
  void in_turn(const std::function<void()>& work) const;
  /// For a check that `starts_early`: its set-up is done. It returns when the check may measure.
  void wait_for_own_turn() const { uplink_.meet({.offer = "", .ready = true}); }

  /// Sends the result so far, so that a later hang cannot lose it.
  void keep_result() const { uplink_.tell({.result = result_}); }
  /// The later checks will skip this GPU.
  void stop_loading_gpu(const std::string& why) const { uplink_.tell({.stop_reason = why}); }
  /// Before a step that may crash the host. It returns once the step is named and the result so far is on disk.
  void announce(const std::string& step) const {
    uplink_.meet({.stage = step, .result = result_, .offer = "", .announcement = step});
  }
  /// How long a check may wait for something before it gives up itself, which is sooner than the supervisor would.
  std::chrono::duration<double> patience() const {
    return std::chrono::duration<double>(0.8 * command_.request.timeout_seconds);
  }
  /// Ends the check and the process, from any thread, where another is stuck in a driver.
  [[noreturn]] void abandon(Event last) const;

  /// Null where NVML is missing.
  const inventory::NvmlGpu* sensors() const { return sensors_; }

  /// What could be allocated now.
  std::size_t free_memory() const;
  /// The free memory, less what a desktop, another user or the host itself must keep.
  std::size_t usable_memory() const;
  /// The size for each of `buffers` buffers: `wanted`, or as many whole MiB as fit.
  std::size_t buffer_bytes(std::size_t wanted, std::size_t buffers) const;

  /// For the kernels that stream through this GPU's memory.
  unsigned access_depth() const {
    return gpu::access_depth(cuda().peak_bandwidth_gb_per_s.value_or(0),
                             cuda().multiprocessors * cuda().max_threads_per_multiprocessor);
  }

  /// With the faults of --plant. A second attempt gets more rounds.
  gpu::TimerOptions timer_options(unsigned rounds) const;
  gpu::Timing measure(const gpu::Steps& steps, unsigned rounds = 5) const;
  /// Without a warm-up, for work that has just run in another form.
  gpu::Timing measure_warm(const gpu::Steps& steps, unsigned rounds) const;

  /// Records a measurement that the spec declares. The reference lasts until the next one is recorded.
  Metric& record(const std::string& name, double value, const gpu::Tally& verified, const Params& params = {});
  /// Records `amount`, in the metric's unit times seconds, over the time that it took.
  Metric& record_rate(const std::string& name, double amount, const gpu::Timing& timing, const Params& params = {});
  /// Records a count that is no result of the GPU's own work, and so has nothing to verify.
  Metric& record_count(const std::string& name, double value, const Params& params = {});
  void record_unknown(const std::string& name, Unknown why, const Params& params = {});

 private:
  gpu::Timing measure(const gpu::Steps& steps, const gpu::TimerOptions& options) const;
  Metric& add_metric(const std::string& name, Real value, const Params& params);

  const CheckSpec& spec_;
  const Command& command_;
  const inventory::NvmlGpu* sensors_;
  Uplink uplink_;
  mutable std::optional<gpu::Stream> stream_;
  Result result_;
};

struct Check {
  CheckSpec spec;
  /// Null for a check that is judged from the inventory alone.
  void (*run)(Context&) = nullptr;
  /// A slow set-up that needs little of the GPU's memory. It may run on another thread, and is kept for the worker's
  /// life.
  Preparation prepare = nullptr;
  Opening prepares_at = Opening::memory_test;
  /// The part of that set-up that needs no CUDA context. It runs at Opening::start_up.
  void (*preload)(const Command&) = nullptr;
  /// Copies to and from the host that can be measured beside another check's untimed kernels, on the GPU that has the
  /// first turn. It must not meet other workers. `run` finds its metrics already in the result.
  void (*head_start)(Context&, gpu::View scratch) = nullptr;
  /// Whether it may begin while set-ups still run, because nothing that the host does can change its results.
  bool bears_a_busy_host = false;
  /// Any other check finds Context::spare_memory freed.
  bool takes_spare_memory = false;
};

inline double gigabytes(std::size_t bytes) { return static_cast<double>(bytes) / 1e9; }

}  // namespace gpuvet::checks
