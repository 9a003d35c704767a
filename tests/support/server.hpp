// A synthetic server: the recorded H100 of examples/, several times over.
#pragma once

#include <algorithm>

#include "formats/report_json.hpp"
#include "os/files.hpp"

namespace gpuvet::test {

inline std::string uuid(int index) { return "GPU-test-" + std::to_string(index); }

inline Report server(int gpus) {
  static const Report recorded =
      std::get<Report>(parse_any_report(os::read_file(GPUVET_SOURCE_DIR "/examples/h100.json")));
  Report report = recorded;
  report.node.gpus.clear();
  report.results.clear();
  std::erase_if(report.request.checks, [](const auto& check) { return check == "link.peer" || check == "collective"; });
  for (int index = 0; index < gpus; ++index) {
    auto& gpu = report.node.gpus.emplace_back(recorded.node.gpus.front());
    gpu.index = index;
    gpu.uuid = uuid(index);
    for (auto result : recorded.results) {
      if ((result.gpus.empty() && index > 0) || !result.ran()) continue;
      result.gpus.assign(result.gpus.size(), uuid(index));
      report.results.push_back(result);
    }
  }
  return report;
}

inline Result& result_of(Report& report, std::string_view check, int gpu = 0) {
  return *std::ranges::find_if(report.results, [&](const Result& result) {
    return result.check == check && result.gpus == std::vector{uuid(gpu)};
  });
}

inline Metric& metric_of(Report& report, std::string_view check, std::string_view name, int gpu = 0) {
  return *std::ranges::find(result_of(report, check, gpu).metrics, name, &Metric::name);
}

inline void scale(Metric& metric, double factor) { metric.value = *metric.value * factor; }

}  // namespace gpuvet::test
