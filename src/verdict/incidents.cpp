#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "verdict/links/paths.hpp"
#include "verdict/rules.hpp"

namespace gpuvet::verdict {

std::pair<std::string_view, Severity> meaning_of(Trouble trouble) {
  switch (trouble) {
    case Trouble::no_driver: return {"driver.missing", Severity::warn};
    case Trouble::driver_mismatch: return {"driver.mismatch", Severity::fail};
    case Trouble::driver_too_old: return {"driver.too_old", Severity::warn};
    case Trouble::no_access: return {"gpu.no_access", Severity::warn};
    case Trouble::no_nvml: return {"driver.no_nvml", Severity::info};
    case Trouble::none_selected: return {"gpu.none_selected", Severity::warn};
    case Trouble::fabric_not_ready: return {"fabric.not_ready", Severity::fail};
    case Trouble::unsupported_gpu: return {"gpu.unsupported", Severity::warn};
    case Trouble::cuda_unavailable: return {"cuda.unavailable", Severity::warn};
    case Trouble::in_use: return {"gpu.in_use", Severity::warn};
    case Trouble::locked: return {"gpu.locked", Severity::warn};
    case Trouble::prohibited: return {"gpu.prohibited", Severity::warn};
    case Trouble::mig_empty: return {"gpu.mig_empty", Severity::warn};
    case Trouble::out_of_memory: return {"run.out_of_memory", Severity::warn};
    case Trouble::gpu_lost: return {"gpu.lost", Severity::fail};
    case Trouble::gpu_error: return {"gpu.error", Severity::fail};
    case Trouble::crash: return {"run.crash", Severity::fail};
    case Trouble::killed: return {"run.killed", Severity::warn};
    case Trouble::hang: return {"run.hang", Severity::fail};
    case Trouble::peer_hang: return {"peer.hang", Severity::fail};
    case Trouble::peer_error: return {"peer.error", Severity::fail};
    case Trouble::collective_hang: return {"collective.hang", Severity::fail};
    case Trouble::collective_error: return {"collective.error", Severity::fail};
    case Trouble::collective_unavailable: return {"collective.unavailable", Severity::warn};
    case Trouble::library_error: break;
  }
  return {"run.error", Severity::warn};
}

namespace {

bool is_absent_driver(const Incident& incident) {
  return incident.kind == Trouble::no_driver || incident.kind == Trouble::no_nvml;
}

/// Says which it is: no GPU, or no driver.
void explain_no_gpus(const Report& report, Findings& findings) {
  const auto& node = report.node;
  const auto functions = node.pci.value_or({});
  const auto on_bus = std::ranges::count_if(functions, &PciFunction::is_nvidia_gpu);
  findings.about({}, {});
  if (on_bus > 0 && !report.incidents.empty()) {
    const auto first = std::ranges::find_if(functions, &PciFunction::is_nvidia_gpu);
    findings.add("driver.missing", Severity::warn,
                 fmt::format("the PCI bus has {} NVIDIA GPU(s), the first at {} with driver {}, but {}", on_bus,
                             first->address, first->driver, report.incidents.front().detail));
  } else if (on_bus > 0) {
    findings.add("gpu.none", Severity::warn,
                 fmt::format("the driver shows none of the {} NVIDIA GPU(s) on the PCI bus", on_bus));
  } else {
    findings.add("gpu.none", Severity::warn,
                 fmt::format("no NVIDIA GPU was found: {}, and {}",
                             node.pci.known() ? "the PCI bus has none" : "the PCI bus cannot be seen",
                             report.incidents.empty() ? "the driver shows none" : "no driver is running"));
  }
}

std::string incident_message(const Node& node, const Incident& incident) {
  if (incident.kind == Trouble::driver_mismatch) return mismatch_message(node.software);
  if (incident.stage == "admission" || incident.stage == "selection") return incident.detail;
  const bool on_path = incident.kind == Trouble::peer_hang || incident.kind == Trouble::peer_error ||
                       incident.kind == Trouble::collective_hang;
  return fmt::format("in {}: {}{}", incident.stage, incident.detail, on_path ? path_evidence(node, incident.gpus) : "");
}

bool is_explained(const Report& report, const std::string& gpu) {
  return !report.finished || std::ranges::any_of(report.incidents, [&](const Incident& incident) {
    return incident.kind != Trouble::no_nvml && (incident.gpus.empty() || contains(incident.gpus, gpu));
  });
}

std::optional<std::string> gap_in(const Result& result, bool required) {
  if (result.status == Status::error || (result.status == Status::skipped && required)) {
    return result.reason.value_or("it gave no result");
  }
  const auto unverified = [](const Metric& metric) { return metric.verification && metric.verification->checked == 0; };
  if (std::ranges::any_of(result.metrics, unverified)) return "it verified nothing";
  const auto known = [](const Metric& metric) { return metric.value.known(); };
  if (required && !result.metrics.empty() && std::ranges::none_of(result.metrics, known)) return "it measured nothing";
  for (const char* extent : {"covered", "tested"}) {
    if (const auto* metric = result.find(extent); metric != nullptr && metric->value.value_or(0) <= 0)
      return "it covered nothing";
  }
  return std::nullopt;
}

}  // namespace

void judge_incidents(const Report& report, Findings& findings) {
  const auto& node = report.node;
  if (!report.finished)
    findings.about({}, {}).add(
        "run.interrupted", Severity::warn,
        "the run ended before all checks had run" +
            (report.in_progress ? ". If the host crashed, it did so in " + *report.in_progress : ""));
  if (report.request.rehearsal > 0) {
    findings.about({}, {}).add(
        "run.rehearsal", Severity::info,
        fmt::format("this is a rehearsal: {} ranks shared one GPU, so link.peer and collective measured no link",
                    report.request.rehearsal));
  }
  if (report.request.plant != Plant::none) {
    findings.about({}, {}).add("run.drill", Severity::info,
                               fmt::format("this is a drill: --plant {}", name_of(report.request.plant)));
  }
  if (report.dumped_gpus) {
    const auto absent =
        *report.dumped_gpus > std::ssize(node.gpus)
            ? fmt::format("; it has {} of the {} GPUs that are attached", node.gpus.size(), *report.dumped_gpus)
            : "";
    findings.about({}, {}).add("dump.limits", Severity::info,
                               "a dump is one moment, and can be edited. It cannot show wrong results, speed, the PCIe "
                               "link and the clocks under load, NVLinks, the PCI tree or the kernel log" +
                                   absent);
  }
  if (node.gpus.empty() && report.finished && std::ranges::all_of(report.incidents, is_absent_driver)) {
    // `--only opencl` needs no NVIDIA GPU where it found another device.
    const auto measured = [](const Result& result) { return result.ran() && !result.metrics.empty(); };
    if (report.results.empty() || !std::ranges::all_of(report.results, measured)) explain_no_gpus(report, findings);
    return;
  }
  for (const auto& incident : report.incidents) {
    const auto left_out = [&](const std::string& id) {
      return node.find_gpu(id) != nullptr && !node.find_gpu(id)->selected;
    };
    if (!incident.gpus.empty() && std::ranges::all_of(incident.gpus, left_out)) continue;
    const auto [code, severity] = meaning_of(incident.kind);
    const bool software = incident.kind == Trouble::driver_mismatch || incident.kind == Trouble::driver_too_old;
    findings
        .about(software ? std::optional<std::string>("software") : std::nullopt,
               software ? std::vector<std::string>{} : incident.gpus)
        .add(code, severity, incident_message(node, incident),
             incident.kind == Trouble::gpu_lost
                 ? Findings::Codes{"gpu.lost", "gpu.error", "run.crash", "run.hang", "log.xid", "gpu.recovery"}
                 : Findings::Codes{});
  }
}

void judge_coverage(const Report& report, Findings& findings) {
  if (report.finished && report.results.empty())
    findings.about({}, {}).add("run.not_tested", Severity::warn, "no check has a result");
  for (const auto& gpu : report.node.gpus) {
    if (!gpu.selected || is_explained(report, gpu.id())) continue;
    findings.about({}, {gpu.id()});
    std::vector<std::string> seen;
    for (const auto& result : report.results) {
      if (!result.gpus.empty() && !contains(result.gpus, gpu.id())) continue;
      // Another vendor's device is no GPU's business, unless the user asked for it.
      if (result.gpus.empty() && result.check == "opencl" && !report.request.opencl_cpu) continue;
      seen.push_back(result.check);
      // A team's result names all its GPUs, and its incident only those at fault.
      if (result.gpus.size() > 1 && !result.ran() && !report.incidents.empty()) continue;
      // Without NVML the passive level has nothing to go on.
      const bool required = contains(report.request.required, result.check) || report.request.level == Level::passive;
      if (const auto gap = gap_in(result, required)) {
        findings.add("run.not_tested", Severity::warn, fmt::format("{} was not tested: {}", result.check, *gap));
      }
    }
    for (const auto& check : report.request.checks) {
      if (!contains(seen, check)) findings.add("run.not_tested", Severity::warn, check + " has no result");
    }
  }
}

}  // namespace gpuvet::verdict
