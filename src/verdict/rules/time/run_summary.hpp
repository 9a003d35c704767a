// Makes the RunSummary of a report.
#pragma once

#include "model/report.hpp"

namespace gpuvet::verdict {

/// Of a judged report.
RunSummary summary_of(const Report& report);
/// What a later run is held to. Throws InputError for a drill, or a report with no GPU.
RunSummary baseline_of(Report earlier);

/// The devices, with no faults yet.
Situation situation_of(const Node& node);
/// Empty for a metric that was not measured. Its shares are 0 where it is no rate, or too noisy to compare.
std::optional<Measurement> rate_of(const Report& report, const Result& result, const Metric& metric);
/// PCIe lanes, NVLinks, the rates of RDMA ports, and the host's memory and CPUs.
std::vector<Measurement> capacities_of(const Report& report);
/// Those, the rates that can be compared, and the error counts and temperatures.
std::vector<Measurement> measurements_of(const Report& report);

}  // namespace gpuvet::verdict
