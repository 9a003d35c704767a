#include "compare/profile.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>

#include "base/text.hpp"
#include "model/topology.hpp"
#include "verdict/rules/host/ports.hpp"

namespace gpuvet::compare {
namespace {

/// ECC takes some memory on GDDR, and drivers reserve more or less, so the size is no part of it unless MIG sets it.
std::string model_of(const Gpu& gpu) {
  const auto name = gpu.name.value_or("unknown GPU");
  return gpu.mig || gpu.virtual_gpu.value_or(false)
             ? fmt::format("{} ({} slice)", name, byte_size(gpu.memory.total_bytes.value_or(0)))
             : name;
}

int place_of(const Node& node, const std::string& id) {
  const Gpu* gpu = node.find_gpu(id);
  return gpu == nullptr ? -1 : static_cast<int>(gpu - node.gpus.data());
}

void add_facts(const Node& node, bool detailed, std::vector<Fact>& facts) {
  const auto add = [&](std::string_view name, int gpu, const auto& reading) {
    if (reading.known()) facts.push_back({name, gpu, fmt::format("{}", *reading)});
  };
  add("driver", -1, node.software.driver);
  add("host firmware", -1, node.host.firmware);
  add("kernel", -1, node.host.kernel);
  if (detailed) {
    add("host memory", -1, node.host.memory_bytes.map(byte_size));
    add("CPUs", -1, node.host.threads);
    add("OS", -1, node.host.os);
    add("CPU", -1, node.host.cpu);
  }
  for (int place = -1; const auto& gpu : node.gpus) {
    add("VBIOS", ++place, gpu.board.vbios);
    add("ECC", place, gpu.ecc.enabled.map([](bool on) { return std::string(on ? "on" : "off"); }));
    add("power limit", place, gpu.power.limit_w.map([](double watts) { return fmt::format("{:.0f} W", watts); }));
    add("PCIe generation", place, gpu.pcie.max_generation);
    if (!detailed) continue;
    const auto counters = gpu.latest_counters();
    add("model", place, gpu.name);
    add("UUID", place, gpu.uuid);
    add("memory", place, gpu.memory.total_bytes.map(byte_size));
    add("PCIe lanes", place, gpu.pcie.width);
    add("active NVLinks", place, counters.active_nvlinks);
    add("uncorrectable ECC errors", place, counters.ecc.lifetime_uncorrected);
    add("rows remapped for uncorrectable errors", place, counters.ecc.rows_remapped_uncorrected);
    add("rows remapped for corrected errors", place, counters.ecc.rows_remapped_corrected);
  }
}

void add_machine(const Report& report, Profile& profile) {
  const auto& node = report.node;
  if (node.host.memory_bytes.known()) profile.memory_bytes = *node.host.memory_bytes;
  if (node.host.threads.known()) profile.cpus = *node.host.threads;
  const auto ports = verdict::ports_of(node);
  std::set<std::string> firmware;
  std::map<double, int, std::greater<>> rates;
  for (const auto& port : ports) {
    if (port->firmware.known()) firmware.insert(*port->firmware);
    if (port->active()) ++rates[port->gbit_per_s.value_or(0)];
  }
  if (!firmware.empty())
    profile.facts.push_back({"network firmware", -1, fmt::format("{}", fmt::join(firmware, " and "))});
  const auto is_unread = [](const verdict::Port& port) {
    return !port->state.known() || (port->active() && !port->gbit_per_s.known());
  };
  // A container may hide all ports.
  if (node.pci.known() && std::ranges::none_of(ports, is_unread) && (!ports.empty() || !node.host.in_container())) {
    std::vector<std::string> words;
    profile.ports_gbit_per_s = 0;
    for (const auto& [rate, count] : rates) {
      *profile.ports_gbit_per_s += rate * count;
      words.push_back(fmt::format("{} x {:g} Gb/s", count, rate));
    }
    profile.facts.push_back(
        {"active RDMA ports", -1, words.empty() ? "none" : fmt::format("{}", fmt::join(words, " and "))});
  }
  for (const auto& result : report.results) {
    if (result.gpus.size() != 1 || !result.telemetry ||
        result.telemetry->temperature_c.value_or({}).max <= profile.hottest_c.value_or(0))
      continue;
    profile.hottest_c = result.telemetry->temperature_c->max;
    profile.hottest_gpu = place_of(node, result.gpus.front());
  }
}

/// A GPU's own figures depend on its model alone. Links depend on the machine around it too.
std::string group_of(const Report& report, const Profile& profile, const Result& result, Subject subject) {
  const auto& node = report.node;
  if (subject.gpu < 0) return fmt::format("{} x {}{}", result.gpus.size(), profile.model, profile.platform);
  const auto& gpu = node.gpus[subject.gpu];
  if (subject.to >= 0)
    return fmt::format("{}{}, {}", model_of(gpu), profile.platform,
                       connection_kind(node, gpu, node.gpus[subject.to]).value_or("unknown path"));
  return verdict::policy_of(result).peak == verdict::Peak::host_link
             ? fmt::format("{}{}, PCIe gen{}", model_of(gpu), profile.platform, gpu.pcie.max_generation.value_or(0))
             : model_of(gpu);
}

}  // namespace

std::string Profile::label(Subject subject) const {
  if (subject.gpu < 0) return "";
  return gpus[subject.gpu].label + (subject.to < 0 ? "" : " to " + gpus[subject.to].label);
}

std::string Profile::gpu_names(const std::vector<std::string>& ids) const {
  std::vector<std::string> labels;
  for (const auto& id : ids) {
    const auto gpu = std::ranges::find(gpus, id, &ProfiledGpu::id);
    const auto label = gpu == gpus.end() ? id : gpu->label;
    labels.push_back(!labels.empty() && label.starts_with("GPU ") ? label.substr(4) : label);
  }
  return fmt::format("{}", fmt::join(labels, ","));
}

void Profile::add_ids(Subject subject, std::vector<std::string>& ids) const {
  for (const int end : {subject.gpu, subject.to}) {
    if (end >= 0 && !contains(ids, gpus[end].id)) ids.push_back(gpus[end].id);
  }
}

Profile profile_of(const Report& report, const std::string& name, bool detailed, Figures& figures) {
  const auto& node = report.node;
  Profile profile{.host = node.hostname.value_or(name),
                  .started = report.started,
                  .platform = node.host.model.known() ? " in " + *node.host.model : "",
                  .driver = node.software.driver.value_or(""),
                  .verdict = report.judgement.verdict,
                  .sighting = history::sighting_of(report, history::Figures::leave)};

  std::set<std::string> models;

  for (const auto& gpu : node.gpus) {
    profile.gpus.push_back({gpu.id(), node.label(gpu.id()), gpu.board.serial.value_or("")});
    if (gpu.name.known()) models.insert(*gpu.name);
  }
  profile.model = fmt::format("{}", fmt::join(models, " and "));
  profile.cards = node.cards();
  add_facts(node, detailed, profile.facts);
  add_machine(report, profile);
  std::ranges::copy_if(report.judgement.findings, std::back_inserter(profile.findings),
                       [](const Finding& finding) { return finding.severity != Severity::info; });

  for (const auto& result : report.results) {
    if (!result.ran()) continue;

    for (const auto& metric : result.metrics) {
      profile.built_in |= metric.is_built_in();
      // A rate of 0 is no baseline, but it is an outlier.
      auto probe = metric;
      if (probe.value.value_or(1) == 0) probe.value = 1.0;
      const auto tolerance = verdict::repeat_tolerance(report, result, probe);
      if (!metric.value.known() || report.request.plant != Plant::none || (!tolerance && !detailed)) continue;
      const bool pair = !metric.word("from").empty();
      const Subject subject = pair ? Subject{place_of(node, metric.word("from")), place_of(node, metric.word("to"))}
                                   : Subject{result.gpus.size() == 1 ? place_of(node, result.gpus[0]) : -1};
      const Figure* figure = figures.intern(
          {group_of(report, profile, result, subject), result.check, pair ? metric.name : metric.title(), metric.unit});
      profile.samples.push_back({figure, subject, *metric.value, tolerance.value_or(verdict::Tolerance{0, 0})});
    }
  }
  profile.samples.shrink_to_fit();
  return profile;
}

}  // namespace gpuvet::compare
