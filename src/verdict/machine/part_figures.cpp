// The figures of a host's parts: NUMA nodes, a disk, RDMA ports.
#include <fmt/format.h>
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "model/topology.hpp"
#include "verdict/machine/part_findings.hpp"
#include "verdict/machine/ports.hpp"

namespace gpuvet::verdict {

namespace {

// One channel of eight is an eighth of a node's rate, and uneven channels lose more. Another job may be the cause, so
// it only warns.
constexpr Tolerance like_nodes{0.88, 0};
// Starting values: no real card has been measured. Azure's health checks ask for 95% of the port's rate.
constexpr Tolerance loopback_floors{0.60, 0.25}, like_ports_tolerance{0.80, 0.50};
// What PCIe's packets leave of a link's rate. A loopback is bound by that too.
constexpr double pcie_payload_share = 0.85;

struct Yardstick {
  /// The figures of the parts that should be alike.
  std::vector<double> alike;
  Tolerance tolerance;
};

Yardstick other_nodes(const Report& report, const Result& result, const Metric& metric) {
  const auto threads_of = [&](const Metric& rate) {
    const auto count = std::ranges::find_if(
        result.metrics, [&](const Metric& any) { return any.better == Better::neither && any.params == rate.params; });
    return count == result.metrics.end() ? 0 : count->value.value_or(0);
  };
  // In a virtual machine or a job, others use the same memory.
  Yardstick yardstick{{},
                      report.node.host.in_virtual_machine() || report.node.host.confined.value_or(false)
                          ? Tolerance{noisy_tolerance}
                          : like_nodes};
  for (const auto& other : result.metrics) {
    if (other.name == metric.name && other.value.known() && threads_of(other) == threads_of(metric))
      yardstick.alike.push_back(*other.value);
  }
  return yardstick;
}

Yardstick other_ports(const Node& node, const Result& result, Metric& metric) {
  const auto ports = ports_of(node);
  const auto port = std::ranges::find(ports, metric.word("part"), [](const Port& any) { return any->label(); });
  Yardstick yardstick{{}, like_ports_tolerance};
  if (port == ports.end()) return yardstick;
  double peak = (*port)->gbit_per_s.value_or(0) / 8;
  std::string basis = "the port's rate";
  for (const auto* hop :
       node.host.in_virtual_machine() ? std::vector<const PciFunction*>{} : path_to_root(node, (*port)->pci)) {
    const auto link = hop->detail.value_or(PciDetail{}).link;
    if (const double rate = pcie_payload_share * pcie_gb_per_s(link.generation.value_or(0), link.width.value_or(0));
        rate > 0 && rate < peak) {
      peak = rate;
      basis = "its PCIe link";
    }
  }
  // Through a CPU, a card reads a GPU's memory slowly by design.
  const bool direct = metric.word("memory") != "GPU" || port->under_gpu_switch;
  if (peak > 0 && direct)
    metric.expected = {.peak = peak,
                       .basis = basis,
                       .warn_below = loopback_floors.warn_below * peak,
                       .fail_below = loopback_floors.fail_below * peak,
                       .source = FloorSource::architecture};
  for (const auto& like : direct ? like_ports(ports, *port) : std::vector<Port>{}) {
    for (const auto& other : result.metrics) {
      if (other.name == metric.name && other.word("part") == like->label() &&
          other.word("memory") == metric.word("memory") && other.value.known())
        yardstick.alike.push_back(*other.value);
    }
  }
  return yardstick;
}

void judge_part_rate(const Report& report, const Result& result, Metric& metric, PartFindings& found) {
  const auto& policy = policy_of(result);
  const auto yardstick =
      policy.figures == Figures::ports ? other_ports(report.node, result, metric) : other_nodes(report, result, metric);
  const double value = *metric.value;
  const double usual = yardstick.alike.empty() ? 0 : median(yardstick.alike);
  const auto beside_others = status_for(value, yardstick.tolerance.of(usual));
  const auto by_itself = value <= 0        ? Status::fail
                         : metric.expected ? status_for(value, *metric.expected)
                                           : Status::pass;
  metric.status = std::max(by_itself, beside_others);
  if (metric.status == Status::pass) return;
  const auto from = metric.word("memory");
  found.add(
      metric.word("part"), policy.slow, severity_of(metric.status),
      fmt::format("{} {}{} is {} {}{}{}", result.check, metric.name, from.empty() ? "" : " from " + from + " memory",
                  figure(value), metric.unit,
                  by_itself != Status::pass && metric.expected
                      ? ", expected " + figure(metric.expected->warn_below) + " or more"
                      : "",
                  beside_others != Status::pass ? ", and like ones give " + figure(usual) : ""),
      // Where all are as slow, a setting is the likelier cause.
      beside_others == Status::pass && yardstick.alike.size() > 1 ? std::optional(Remedy::fix_software) : std::nullopt);
}

}  // namespace

void judge_part_figures(const Report& report, Result& result, Findings& findings) {
  const auto& policy = policy_of(result);
  PartFindings found;
  for (auto& metric : result.metrics) {
    const auto fault = std::ranges::find(policy.faults, metric.name, &FaultCount::metric);
    if (const auto wrong = metric.verification.value_or(Verification{}).wrong; wrong > 0) {
      metric.status = Status::fail;
      found.add(metric.word("part"), code.host_data_wrong, Severity::fail,
                fmt::format("{} gave wrong data", result.check));
    } else if (fault != policy.faults.end() && metric.value.value_or(0) > 0) {
      metric.status = fault->severity == Severity::fail ? Status::fail : Status::warn;
      found.add(metric.word("part"), fault->kind, fault->severity,
                fmt::format("{}: {}", fault->what, metric.note.value_or("no cause was given")));
    } else if (metric.value.known() && metric.better == Better::higher) {
      judge_part_rate(report, result, metric, found);
    }
  }
  found.hand_to(findings, result.check);
}

}  // namespace gpuvet::verdict
