#include "run/peer_schedule.hpp"

#include <algorithm>
#include <set>

#include "model/topology.hpp"

namespace gpuvet::run {
namespace {

/// A round-robin tournament, so that where only the GPUs are shared, the first fit is the best.
std::vector<GpuPair> tournament(int gpus) {
  const int wheel = gpus - 1 + gpus % 2;
  std::vector<GpuPair> pairs;
  for (int round = 0; round < wheel; ++round) {
    for (int one = 0; one < wheel; ++one) {
      const int opposite = (round + wheel - one) % wheel;
      const int other = opposite == one ? wheel : opposite;
      if (one < other && other < gpus) pairs.push_back({one, other});
    }
  }
  return pairs;
}

}  // namespace

std::vector<std::string> links_used(const Node& node, const Gpu& one, const Gpu& other) {
  std::vector<std::string> used{one.id(), other.id()};
  if (nvlinks_between(one, other) > 0) return used;
  for (const auto* function : pci_route(node, one, other)) used.push_back(function->address);
  // What a CPU shares between its root ports cannot be seen, so it counts as one link.
  if (!stays_in_switch(node, one, other)) used.emplace_back("CPU");
  return used;
}

PairRounds peer_rounds(const Node& node, const std::vector<Gpu>& gpus) {
  PairRounds rounds;
  std::vector<std::set<std::string>> taken;
  for (auto pair : tournament(static_cast<int>(gpus.size()))) {
    pair.nvlink = nvlinks_between(gpus[pair.one], gpus[pair.other]) > 0;
    const auto used = links_used(node, gpus[pair.one], gpus[pair.other]);
    const auto has_room = [&](const auto& busy) {
      return std::ranges::none_of(used, [&](const auto& link) { return busy.contains(link); });
    };
    const auto round = static_cast<std::size_t>(std::ranges::find_if(taken, has_room) - taken.begin());
    rounds.resize(std::max(rounds.size(), round + 1));
    taken.resize(rounds.size());
    rounds[round].push_back(pair);
    taken[round].insert(used.begin(), used.end());
  }
  return rounds;
}

}  // namespace gpuvet::run
