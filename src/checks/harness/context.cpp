#include "checks/harness/context.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "inventory/host/limits.hpp"
#include "model/occupancy.hpp"
#include "os/trace.hpp"

namespace gpuvet::checks {
namespace {

Defect describe_mismatch(const std::string& metric, const gpu::Mismatch& mismatch) {
  const auto hex = [](unsigned long long word) { return fmt::format("{:#018x}", word); };
  const auto address = fmt::format("{:#x}", mismatch.address);
  const auto bits = hex(mismatch.expected ^ mismatch.actual);
  return {
      metric,
      fmt::format("address {}, bits {}", address, bits),
      {{"address", address}, {"bits", bits}, {"expected", hex(mismatch.expected)}, {"actual", hex(mismatch.actual)}}};
}

}  // namespace

Context::Context(const CheckSpec& spec, const Command& command, const inventory::NvmlGpu* sensors, Uplink uplink)
    : spec_(spec), command_(command), sensors_(sensors), uplink_(std::move(uplink)) {}

void Context::in_turn(const std::function<void()>& work) const {
  const auto own_offer = work ? fmt::format("{} {}", command_.host_path, gpu().id()) : "";
  std::map<std::string, int> turns_on_path;
  int own_turn = -1;
  int turns = 0;
  for (const auto& offer : meet(own_offer)) {
    if (offer.empty()) continue;
    const int turn = turns_on_path[offer.substr(0, offer.find(' '))]++;
    if (offer == own_offer) own_turn = turn;
    turns = std::max(turns, turn + 1);
  }
  for (int turn = 0; turn < turns; ++turn) {
    if (turn == own_turn) work();
    meet();
  }
}

std::size_t Context::free_memory() const {
  // Where the GPU shares the host's memory, CUDA leaves out the page cache, which the kernel would give back.
  const auto of_the_host = cuda().integrated ? inventory::available_host_memory(command_.root) : Count();
  const auto unallocated = of_the_host.known() ? static_cast<std::size_t>(*of_the_host) : gpu::free_memory();
  return unallocated + gpu::total_bytes(spare_memory());
}

std::size_t Context::usable_memory() const {
  const auto free = free_memory();
  if (cuda().integrated || other_user(gpu())) return free / 2;
  // A job that starts now needs room for its context, which grows with the SMs, before it can be seen.
  const auto for_a_context = (64 + 5 * cuda().multiprocessors) * gpu::mib;
  const bool desktop = drives_desktop(gpu()) || cuda().kernel_time_limit;
  const auto reserve = desktop ? std::max(free / 5, std::min(gpu::gib, free / 2)) : std::min(for_a_context, free / 4);
  return free - std::min(free, reserve);
}

std::size_t Context::buffer_bytes(std::size_t wanted, std::size_t buffers) const {
  const auto bytes = std::min(wanted, usable_memory() / buffers / gpu::mib * gpu::mib);
  if (bytes == 0) throw gpu::CudaError(cudaErrorMemoryAllocation, "sizing buffers");
  return bytes;
}

void Context::abandon(Event last) const {
  last.done = true;
  uplink_.tell(last);
  _exit(0);
}

gpu::TimerOptions Context::timer_options(unsigned rounds) const {
  // A ninth more time is a tenth less speed.
  return {.rounds = command_.attempt > 1 ? 3 * rounds : rounds,
          .flip_bit = plant() == Plant::wrong,
          .delay_share = plant() == Plant::slow ? 1.0 / 9 : 0};
}

gpu::Timing Context::measure(const gpu::Steps& steps, unsigned rounds) const {
  return measure(steps, timer_options(rounds));
}

gpu::Timing Context::measure_warm(const gpu::Steps& steps, unsigned rounds) const {
  auto options = timer_options(rounds);
  options.warms_up = false;
  return measure(steps, options);
}

gpu::Timing Context::measure(const gpu::Steps& steps, const gpu::TimerOptions& options) const {
  const os::TraceSpan span("timed rounds");
  auto timing = gpu::time_steps(stream(), steps, options);
  progress();
  return timing;
}

Metric& Context::add_metric(const std::string& name, Real value, const Params& params) {
  const auto declared = std::ranges::find(spec_.metrics, name, &MetricSpec::name);
  if (declared == spec_.metrics.end()) throw std::logic_error(spec_.id + " does not declare the metric " + name);
  return result_.metrics.emplace_back(Metric{
      .name = name, .value = std::move(value), .unit = declared->unit, .params = params, .better = declared->better});
}

Metric& Context::record(const std::string& name, double value, const gpu::Tally& verified, const Params& params) {
  auto& metric = add_metric(name, value, params);
  metric.verification = {static_cast<std::int64_t>(verified.checked), static_cast<std::int64_t>(verified.wrong)};
  for (unsigned index = 0; index < gpu::Tally::kept && verified.first[index].address != 0; ++index) {
    result_.defects.push_back(describe_mismatch(metric.title(), verified.first[index]));
  }
  return metric;
}

Metric& Context::record_rate(const std::string& name, double amount, const gpu::Timing& timing, const Params& params) {
  if (timing.seconds <= 0) throw std::runtime_error("the GPU's timer did not advance");
  auto& metric = record(name, amount / timing.seconds, timing.tally, params);
  // A context switch can disturb the cycle counter. The verdict then takes NVML's clock.
  const auto fastest = std::max(cuda().clock_mhz, gpu().clocks.sm_max_mhz.value_or(0));
  if (timing.clock_mhz.value_or(0) < 1.1 * static_cast<double>(fastest)) metric.clock_mhz = timing.clock_mhz;
  return metric;
}

Metric& Context::record_count(const std::string& name, double value, const Params& params) {
  return add_metric(name, value, params);
}

void Context::record_unknown(const std::string& name, Unknown why, const Params& params) {
  add_metric(name, std::move(why), params);
}

}  // namespace gpuvet::checks
