#include "formats/evidence/tools/gpu_samples.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/evidence/repeats.hpp"
#include "formats/evidence/words.hpp"

namespace gpuvet::formats {
namespace {

// Samples with no address, UUID or index are taken for different GPUs. Past this many they are a loop.
constexpr std::size_t max_nameless_gpus = 64;
constexpr std::size_t max_remembered_samples = 200'000;

bool ends_with_any(std::string_view text, std::initializer_list<std::string_view> ends) {
  return std::ranges::any_of(ends, [&](std::string_view end) { return text.ends_with(end); });
}

/// These change from sample to sample, and no rule looks for their worst value.
bool is_changing_element(std::string_view element) {
  return ends_with_any(element, {"power_draw", "/used", "gpu_util", "fan_speed", "performance_state"}) ||
         element.starts_with("clocks/");
}

/// Equal for samples that would give the same findings.
std::size_t fingerprint_of(const GpuSample& sample) {
  std::string text = sample.address;
  for (const auto& [element, value] : sample.values) {
    const bool is_a_number = value.find_first_of("0123456789") < 2;
    text.append("|").append(element).append(is_a_number && is_changing_element(element) ? "" : value);
  }
  return std::hash<std::string>{}(text);
}

void put_element(pugi::xml_node parent, std::string_view path, const std::string& value) {
  for (const auto& name : split(path, '/')) {
    const auto child = parent.child(name.c_str());
    parent = child.empty() ? parent.append_child(name.c_str()) : child;
  }
  if (parent.text().empty()) parent.text().set(value.c_str());
}

}  // namespace

bool is_fault_element(std::string_view element) {
  return contains(element, "_uncorrectable") ||
         ends_with_any(element, {"_failure", "_pending", "pending_blacklist", "pending_retirement", "_exceeded",
                                 "_slowdown", "recovery_action", "reset_required", "unrepairable_memory",
                                 "double_bit/total", "remapped_row_unc"});
}

void GpuSample::put(std::string_view element, std::string_view value, const Source& line) {
  values.emplace_back(element, value);
  if (!is_fault_element(element)) return;
  const bool asks_for_action = contains(value, "Re") && !contains(value, "deprecated");
  if (flag_in(value).value_or(leading_number(value) > 0 || asks_for_action)) fault_lines.push_back(line);
}

void GpuSample::put_clock_reasons(std::uint64_t mask, const Source& line) {
  for (const auto* reason : clock_reason_names) {
    put(clock_reason_element + reason, mask % 2 == 1 ? "active" : "not active", line);
    mask /= 2;
  }
}

std::string_view GpuSample::value_of(std::string_view element) const {
  for (const auto& [name, value] : values) {
    if (name == element) return value;
  }
  return {};
}

void SampleReader::add_sample(const GpuSample& sample) {
  auto name = sample.address;
  name.append(sample.value_of("uuid")).append(sample.value_of("index"));
  if (name.empty()) name = "sample " + std::to_string(std::min(++nameless_samples_, max_nameless_gpus));
  const auto [known, is_new] = places_.try_emplace(name, output.node.gpus.size());
  const auto place = known->second;
  if (seen_.size() == max_remembered_samples) seen_.clear();
  if (!seen_.insert(fingerprint_of(sample)).second && !is_new) return;

  pugi::xml_document document;
  auto element = document.append_child("gpu");
  element.append_attribute("id") = sample.address.c_str();
  for (const auto& [path, value] : sample.values) put_element(element, path, value);
  auto read = read_smi_gpu(element, static_cast<int>(place));
  read.gpu.usage.processes = sample.processes;
  add_sources(read.gpu.sources, sample.fault_lines);
  if (is_new) {
    add_gpu(read.gpu);
    output.gpu_lines.back() = sample.source;
  } else {
    merge_gpu(output.node.gpus[place], read.gpu);
  }
  note_state(read, place, sample.source);
}

void SampleReader::note_state(const SmiGpu& read, std::size_t place, const Source& source) {
  if (read.is_in_a_virtual_machine) output.node.host.virtualization = std::string("virtual machine");
  if (read.damage) mark_incomplete("it is cut short or damaged: " + *read.damage);
  const std::vector gpus{own_gpu(place)};
  if (read.loss && std::ranges::count(output.incidents, gpus, &Incident::gpus) == 0)
    output.incidents.push_back({IncidentKind::gpu_lost, gpus, output.format, *read.loss, std::vector{source}});
}

void SampleReader::set_versions(std::string_view driver, std::string_view cuda) {
  if (leading_number(driver)) output.node.software.driver = std::string(trim(driver));
  if (leading_number(cuda)) output.node.software.cuda_driver = std::string(trim(cuda));
}

}  // namespace gpuvet::formats
