// A synthetic server: the recorded H100 of examples/, several times over.
#pragma once

#include <algorithm>

#include "os/files.hpp"
#include "stored/report_json.hpp"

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

/// Makes every GPU another model.
inline void turn_into(Report& report, const char* name, int major, int minor) {
  for (auto& gpu : report.node.gpus) {
    auto cuda = *gpu.cuda;
    cuda.major = major;
    cuda.minor = minor;
    gpu.cuda = cuda;
    gpu.name = std::string(name);
    gpu.pci_id = Unknown{};
  }
}

/// A passive run on bare metal. Each GPU has an address of its own, and the rules on the host and its NICs apply.
inline Report idle_server(int gpus) {
  auto report = server(gpus);
  std::erase_if(report.results, [](const Result& result) { return !result.metrics.empty(); });
  report.results.insert(report.results.end(), {{.check = "host"}, {.check = "network"}});
  report.request = {.level = Level::passive};
  report.node.host.virtualization = report.node.host.container = std::string("none");
  report.node.pci = Unknown{};
  for (auto& gpu : report.node.gpus) {
    gpu.pci = "0000:" + std::to_string(10 + gpu.index) + ":00.0";
    gpu.after_load.reset();
  }
  return report;
}

inline void add_port(Report& report, double gbit_per_s = 400) {
  const auto number = std::to_string(report.node.nics.size());
  report.node.nics.push_back({.name = "mlx5_" + number,
                              .pci = "0000:a" + number + ":00.0",
                              .rdma = true,
                              .link_layer = std::string("InfiniBand"),
                              .state = std::string("active"),
                              .gbit_per_s = gbit_per_s,
                              .board_id = std::string("MT_1"),
                              .firmware = std::string("28.39")});
}

inline void log_event(Report& report, const KernelEvent& event) {
  auto events = report.node.kernel_log.value_or({});
  events.push_back(event);
  report.node.kernel_log = events;
}

inline void scale(Metric& metric, double factor) { metric.value = *metric.value * factor; }

}  // namespace gpuvet::test
