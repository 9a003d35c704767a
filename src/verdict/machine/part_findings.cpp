#include "verdict/machine/part_findings.hpp"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/text.hpp"
#include "model/topology.hpp"

namespace gpuvet::verdict {

void PartFindings::add(const std::string& part, const FindingKind& kind, Severity severity, const std::string& words,
                       std::optional<Remedy> remedy) {
  auto same = std::ranges::find_if(
      found_, [&](const Found& any) { return any.kind == kind && any.severity == severity && any.words == words; });
  if (same == found_.end()) same = found_.insert(same, {kind, severity, words, remedy});
  if (!part.empty() && !contains(same->parts, part)) same->parts.push_back(part);
}

void PartFindings::not_seen(const std::string& part, const std::string& subject, const std::string& reason) {
  unseen_[{subject, reason}].push_back(part);
}

void PartFindings::hand_to(Findings& findings, std::string_view check) const {
  for (const auto& [kind, severity, words, remedy, parts] : found_)
    findings.about(check, {}, parts)
        .add(kind, severity, parts.empty() ? words : fmt::format("{}: {}", fmt::join(parts, ", "), words), {}, remedy);
  for (const auto& [what, parts] : unseen_)
    findings.about(check, {}).not_seen(what.first, fmt::format("{}: {}", fmt::join(parts, ", "), what.second));
}

std::string occurrence(const KernelEvent& event) {
  if (event.count_under_load > 0) return fmt::format("{} time(s), last under this run's load", event.count);
  return fmt::format("{} time(s){}", event.count, event.time.empty() ? "" : ", last at " + event.time);
}

std::vector<KernelEvent> events_of(const Node& node, KernelEventKind kind) {
  auto events = node.kernel_log.value_or({});
  std::erase_if(events, [&](const KernelEvent& event) { return event.kind != kind; });
  return events;
}

std::string degraded_link(const Node& node, const std::string& address) {
  const auto path = path_to_root(node, address);
  // Every second step is within a switch.
  for (std::size_t below = 0; below + 1 < path.size() && !node.host.in_virtual_machine(); below += 2) {
    if (!path[below]->detail || !path[below + 1]->detail) continue;
    const auto &own = path[below]->detail->link, &above = path[below + 1]->detail->link;
    const auto generation = std::min(own.max_generation.value_or(0), above.max_generation.value_or(0));
    const auto width = std::min(own.max_width.value_or(0), above.max_width.value_or(0));
    const auto where = below == 0 ? "its PCIe link" : "the PCIe link above it, at " + path[below]->address + ",";
    if (own.width.value_or(width) < width)
      return fmt::format("{} is x{}, and both ends can do x{}", where, *own.width, width);
    if (own.generation.value_or(generation) < generation)
      return fmt::format("{} is gen{}, and both ends can do gen{}", where, *own.generation, generation);
  }
  return "";
}

}  // namespace gpuvet::verdict
