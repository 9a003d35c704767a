#include "model/comparison.hpp"
#include <algorithm>
#include <map>
#include "base/text.hpp"

namespace gpuvet {

std::vector<std::vector<const Finding*>> Comparison::findings_by_host() const {
  std::multimap<std::string_view, std::size_t> places;
  for (std::size_t place = 0; place < hosts.size(); ++place) places.emplace(hosts[place].host, place);
  std::vector<std::vector<const Finding*>> by_host(hosts.size());
  for (const auto& finding : judgement.findings) {
    if (!finding.needs_action() || !finding.hosts) continue;
    const auto is_blamed = [&](const DeliveredGpu& gpu) { return contains(finding.gpus, gpu.id); };
    for (const auto& name : *finding.hosts) {
      const bool is_shared_name = places.count(name) > 1;
      for (auto [entry, end] = places.equal_range(name); entry != end; ++entry) {
        const auto& host = hosts[entry->second];
        // Machines with one name are told apart by their GPUs.
        const bool is_another =
            host.verdict == Verdict::pass || (!finding.gpus.empty() && std::ranges::none_of(host.devices, is_blamed));
        if (!is_shared_name || !is_another) by_host[entry->second].push_back(&finding);
      }
    }
  }
  return by_host;
}

}  // namespace gpuvet
