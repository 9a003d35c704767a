#include <fmt/format.h>

#include <algorithm>

#include "model/occupancy.hpp"
#include "verdict/rules.hpp"

namespace gpuvet::verdict {
namespace {

// A slowdown in under a tenth of the samples costs no speed that the figures would not show.
constexpr double lasting_event_share = 0.10;
constexpr double burn_event_seconds = 0.2;
// A lone sample can be the tail of someone else's load.
constexpr std::int64_t least_event_samples = 5;

void judge_ecc(const Ecc& ecc, Findings& findings) {
  if (ecc.volatile_uncorrected.value_or(0) > 0) {
    findings.add("ecc.uncorrected", Severity::fail,
                 fmt::format("{} uncorrectable ECC error(s) since the driver was loaded", *ecc.volatile_uncorrected));
  } else if (ecc.lifetime_uncorrected.value_or(0) > 0 || ecc.rows_remapped_uncorrected.value_or(0) > 0) {
    findings.add("ecc.history", Severity::info,
                 fmt::format("in its life it has had {} uncorrectable ECC error(s), and {} row(s) remapped for them",
                             ecc.lifetime_uncorrected.value_or(0), ecc.rows_remapped_uncorrected.value_or(0)));
  }
  if (ecc.remap_failed.value_or(false)) {
    findings.add("memory.remap_failed", Severity::fail, "the row-remap failure flag is set");
  } else if (ecc.remap_pending.value_or(false) || ecc.page_retirement_pending.value_or(false)) {
    findings.add("memory.repair_pending", Severity::warn,
                 ecc.remap_pending.value_or(false) ? "a row remap is pending" : "a page retirement is pending");
  }
}

/// The share of time that an event was on: over the samples under load, or else at the one reading before.
double event_share(const Report& report, const Gpu& gpu, ClockEvent event) {
  double seen = 0;
  std::int64_t samples = 0;
  for (const Result* result : results_of(report, gpu)) {
    if (!result->telemetry) continue;
    seen += result->telemetry->share(event) * static_cast<double>(result->telemetry->samples);
    samples += result->telemetry->samples;
  }
  const auto before = static_cast<double>(std::ranges::count(gpu.clocks.events.value_or({}), event));
  return samples < least_event_samples ? before : (seen + before) / static_cast<double>(samples + 1);
}

void judge_clock_events(const Report& report, const Gpu& gpu, Findings& findings) {
  const auto lasts = [&](ClockEvent event) {
    // In a long burn even a small share of hardware slowdown is a fault.
    const auto marred_burn = [&](const Result* result) {
      return result->check == "burn" && result->telemetry &&
             result->telemetry->share(event) * result->seconds >= burn_event_seconds;
    };
    return event_share(report, gpu, event) >= lasting_event_share ||
           (event != ClockEvent::sw_thermal && std::ranges::any_of(results_of(report, gpu), marred_burn));
  };
  auto hottest = static_cast<double>(gpu.thermal.gpu_c.value_or(0));
  for (const Result* result : results_of(report, gpu)) {
    if (result->telemetry) hottest = std::max(hottest, result->telemetry->temperature_c.value_or({}).max);
  }
  const auto heat = hottest > 0 ? fmt::format(", with the core at up to {:.0f} C", hottest) : "";
  // The brake and hardware thermal slowdown both set the general hardware bit too.
  if (lasts(ClockEvent::hw_power_brake)) {
    findings.add("clock.power_brake", Severity::fail, "the hardware power brake is on");
  } else if (lasts(ClockEvent::hw_thermal)) {
    findings.add("clock.hw_slowdown", Severity::fail, "hardware thermal slowdown is on" + heat);
  } else if (lasts(ClockEvent::hw_slowdown)) {
    findings.add("clock.hw_slowdown", Severity::fail, "hardware slowdown is on" + heat);
  } else if (lasts(ClockEvent::sw_thermal)) {
    findings.add("clock.thermal", Severity::warn, "software thermal slowdown is on" + heat);
  }
}

}  // namespace

void judge_health(const Report& report, const Gpu& gpu, Findings& findings) {
  findings.about("health", {gpu.id()});
  judge_ecc(gpu.ecc, findings);
  judge_clock_events(report, gpu, findings);
  if (std::ranges::count(gpu.usage.processes.value_or({}), ProcessKind::mps_server, &GpuProcess::kind) > 0) {
    findings.add("gpu.mps", Severity::info, "it is served by MPS, whose limits apply to gpuvet too");
  }
  if (const auto user = other_user(gpu); user && (report.request.level == Level::passive || report.request.force)) {
    findings.add("gpu.in_use", Severity::info, *user);
  }
}

}  // namespace gpuvet::verdict
