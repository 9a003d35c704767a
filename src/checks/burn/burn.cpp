#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <thread>

#include "checks/burn/loads.hpp"
#include "checks/burn/timeline.hpp"
#include "checks/gemm/gemm_timing.hpp"
#include "checks/harness/claim_memory.hpp"
#include "checks/hunt/hunt.hpp"
#include "os/stopwatch.hpp"

namespace gpuvet::checks {
namespace {

constexpr double burn_batch_seconds = 0.05;
constexpr double burn_cycle_seconds = 30, search_seconds = 5;
constexpr std::int64_t shutdown_margin_c = 3;

using Worst = BurnTimeline::Worst;

struct BurnPhase {
  const char *metric, *unit;
  Load& load;
  /// Its end, as a share of a cycle.
  double until;
  SustainedRate rate;
};

Real as_real(const Count& count) {
  return count.map([](auto value) { return static_cast<double>(value); });
}

class Burn {
 public:
  explicit Burn(Context& context)
      : context_(context),
        duration_(context.command().request.burn_seconds),
        engine_(context),
        tensor_(context, engine_.prepare(context.cuda().major >= 8 ? GemmType::bf16 : GemmType::fp16,
                                         filling_gemm_size(context))),
        vector_(context, engine_.prepare(GemmType::fp32, filling_gemm_size(context) / 2)),
        hunt_(context),
        memory_(context, claim_remaining_memory()),
        timeline_(duration_) {}

  void run() {
    const auto errors_before = uncorrected_errors();
    const auto cycles = static_cast<int>(std::ceil(duration_ / burn_cycle_seconds));
    const double cycle = duration_ / cycles;
    for (int done = 0; done < cycles && !ended_; ++done) {
      const double start = done * cycle;
      for (auto& phase : phases_) {
        // At least one batch, so that even the shortest burn runs every load.
        do {
          run_batch(phase, done, (clock_.seconds() - start) / cycle);
        } while (!ended_ && clock_.seconds() < start + phase.until * cycle);
        if (ended_) break;
      }
      // So that neither Ctrl-C nor a crash loses the hours before it.
      record(errors_before);
      context_.keep_result();
    }
    if (!ended_ || overheating_) return;
    search_for_the_multiprocessor();
    record(errors_before);
  }

 private:
  /// The first launch of a kernel can take memory, for its code and its stack. So each is launched before the rest
  /// goes.
  std::vector<gpu::Buffer> claim_remaining_memory() {
    hunt_.run_round();
    return claim_memory(context_);
  }

  /// Whole rounds of the hunt, between products that keep the chip hot.
  void search_for_the_multiprocessor() {
    if (context_.plant() == Plant::wrong) hunt_.plant();
    for (const os::Stopwatch search;
         hunt_.votes().wrong_multiprocessors().empty() && search.seconds() < search_seconds && !overheating_;) {
      tensor_.run(burn_batch_seconds, false);
      hunt_.run_round();
      watch_sensors(false);
    }
    hunt_.repeat_sightings();
  }

  Count uncorrected_errors() const {
    return context_.sensors() != nullptr ? context_.sensors()->ecc().volatile_uncorrected : Count();
  }

  void run_batch(BurnPhase& phase, int cycle, double place_in_cycle) {
    const bool tensor = &phase.load == &tensor_;
    const bool pulse = tensor && context_.command().request.pulses && place_in_cycle > 0.4;
    // Lengths are random and seeded apart on each GPU, so that neither GPUs nor nodes pulse in step.
    if (pulse) std::this_thread::sleep_for(std::chrono::milliseconds(10 + random_() % 200));
    const bool plant = context_.plant() == Plant::wrong && clock_.seconds() > duration_ / 4;
    const auto batch =
        phase.load.run(pulse ? 0.001 * static_cast<double>(10 + random_() % 200) : burn_batch_seconds, plant);
    const double rate = batch.amount / batch.seconds;
    // A burst starts from idle clocks, so its rate says nothing.
    if (!pulse) {
      phase.rate.add(cycle, batch.amount, batch.seconds);
      timeline_.add(phase.metric, phase.unit, Worst::lowest, clock_.seconds(), rate);
    }
    hunt_.run_step();
    // One wrong value decides the verdict. Going on would only risk losing it to a crash.
    ended_ = phase.load.verified().wrong > 0 || !hunt_.votes().wrong_multiprocessors().empty();
    context_.progress(fmt::format("{:.0f} of {:.0f} s, {} {:.0f} {}{}", clock_.seconds(), duration_, phase.metric, rate,
                                  phase.unit, watch_sensors(tensor && !pulse && place_in_cycle > 0.15)));
  }

  /// Returns their words for the progress line. `settled`: the tensor load has had time to reach its power.
  std::string watch_sensors(bool settled) {
    const auto* sensors = context_.sensors();
    if (sensors == nullptr) return "";
    const double now = clock_.seconds();
    const auto power = sensors->power_w();
    const auto heat = sensors->temperature_c();
    timeline_.add("power", "W", Worst::highest, now, power);
    timeline_.add("temperature", "C", Worst::highest, now, as_real(heat));
    timeline_.add("memory_temperature", "C", Worst::highest, now, as_real(sensors->memory_temperature_c()));
    timeline_.add("clock", "MHz", Worst::lowest, now, as_real(sensors->clock_mhz(NVML_CLOCK_SM)));
    timeline_.add(clock_events_series, "NVML bit mask", Worst::any_bit, now,
                  sensors->clock_events().map([](const auto& events) {
                    double mask = 0;
                    for (const auto event : events) mask += 1U << static_cast<unsigned>(event);
                    return mask;
                  }));
    if (settled && power.known()) power_w_ = power_w_.value_or(0) + (*power - power_w_.value_or(0)) / ++power_samples_;
    if (heat.known() && stop_c().known()) overheated_ = *heat >= *stop_c();
    if (overheated_.value_or(false)) {
      ended_ = true;
      overheating_ = {
          "overheated", fmt::format("{} C after {:.0f} s, and its limit is {} C", *heat, now, *stop_c()), {}};
    }
    return power.known() && heat.known() ? fmt::format(", {:.0f} W, {} C", *power, *heat) : "";
  }

  /// Some drivers give only the temperature at which the hardware slows down, which is a little lower.
  Count stop_c() const {
    const auto& limits = context_.gpu().thermal;
    if (limits.shutdown_c.value_or(0) > 0) return *limits.shutdown_c - shutdown_margin_c;
    return limits.slowdown_c.value_or(0) > 0 ? limits.slowdown_c : Count();
  }

  void record(const Count& errors_before) {
    auto& result = context_.result() = Result{.series = timeline_.series};
    if (overheating_) result.defects.push_back(*overheating_);
    for (const auto& phase : phases_) {
      const auto params = &phase.load == &memory_ ? Params{} : engine_.params();
      if (const auto rate = phase.rate.value(); rate.known()) {
        context_.record(phase.metric, *rate, phase.load.verified(), params);
      } else {
        context_.record_unknown(phase.metric, rate.why(), params);
      }
    }
    const auto wrong = hunt_.votes().wrong_multiprocessors().size();
    context_.record("wrong_cores", static_cast<double>(wrong),
                    {static_cast<std::uint64_t>(hunt_.votes().results()), wrong, {}});
    std::ranges::move(hunt_.votes().defects("wrong_cores"), std::back_inserter(result.defects));
    const auto limit = context_.gpu().power.limit_w.value_or(0);
    if (power_w_.known() && limit > 0)
      context_.record_count("power", 100 * *power_w_ / limit).note = "of the limit, in tensor work";
    if (const auto errors = uncorrected_errors(); errors.known() && errors_before.known()) {
      context_.record_count("new_ecc", static_cast<double>(*errors - *errors_before));
    } else {
      context_.record_unknown("new_ecc", {Absence::not_supported, "the GPU counts no ECC errors"});
    }
    if (overheated_) {
      context_.record_count("overheated", *overheated_ ? 1 : 0);
    } else {
      context_.record_unknown(
          "overheated", {Absence::not_supported, "the temperature or its limit cannot be read, so nothing guarded it"});
    }
  }

  Context& context_;
  double duration_;
  GemmEngine engine_;
  GemmLoad tensor_, vector_;
  Hunt hunt_;
  MemoryLoad memory_;
  std::array<BurnPhase, 3> phases_{{{"tensor", "TFLOP/s", tensor_, 0.7, {}},
                                    {"vector", "TFLOP/s", vector_, 0.88, {}},
                                    {"memory", "GB/s", memory_, 1, {}}}};
  BurnTimeline timeline_;
  std::minstd_rand random_{std::random_device()()};
  Real power_w_;
  double power_samples_ = 0;
  bool ended_ = false;
  std::optional<bool> overheated_;
  std::optional<Defect> overheating_;
  os::Stopwatch clock_;
};

}  // namespace

Check burn() {
  return {
      {.id = "burn",
       .summary = "Verified tensor, vector and memory load on all GPUs at once: 5 s, or 10 minutes at the burn level",
       .level = Level::standard,
       .metrics = {{"tensor", "TFLOP/s"},
                   {"vector", "TFLOP/s"},
                   {"memory", "GB/s"},
                   {"power", "%", Better::neither},
                   {"wrong_cores", "count", Better::neither},
                   {"new_ecc", "count", Better::neither},
                   {"overheated", "count", Better::neither}}},
      [](Context& context) { Burn(context).run(); }};
}

}  // namespace gpuvet::checks
