#include "verdict/rules/cluster/node_search.hpp"
#include "base/statistics.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

namespace gpuvet::verdict {
namespace {

std::vector<int> joined_nodes(const ClusterReport& report) {
  std::vector<int> joined;
  for (int place = 0; place < std::ssize(report.nodes); ++place) {
    if (report.nodes[place].joined > 0) joined.push_back(place);
  }
  return joined;
}

/// A ring of an odd size needs a third round to close.
std::size_t ring_rounds(std::size_t nodes) { return nodes < 3 ? nodes / 2 : 2 + nodes % 2; }

std::vector<NodePair> ring_round(const std::vector<int>& ring, std::size_t round) {
  std::vector<NodePair> pairs;
  for (std::size_t place = 0; place < ring.size(); ++place) {
    const bool closes_odd_ring = place + 1 == ring.size() && ring.size() % 2 == 1;
    if ((closes_odd_ring ? 2 : place % 2) == round) pairs.push_back({ring[place], ring[(place + 1) % ring.size()]});
  }
  return pairs;
}

/// A node it has not met, where there is one, and the nearest: neighbours are likely to share a switch.
std::optional<int> partner_for(int suspect, const std::vector<Standing>& standings, const std::set<int>& free) {
  const auto& standing = standings[suspect];
  std::vector<int> fitting;
  std::ranges::copy_if(free, std::back_inserter(fitting), [&](int node) {
    return !standing.has_nvlink_partner || standings[node].domain == standing.domain;
  });
  if (fitting.empty()) return std::nullopt;
  return std::ranges::min(fitting, {}, [&](int node) {
    return std::pair(std::ranges::count(standing.witnesses, node), std::abs(node - suspect));
  });
}

void join_domains(const NodePair& pair, std::vector<Standing>& nodes) {
  nodes.at(pair.one).has_nvlink_partner = nodes.at(pair.other).has_nvlink_partner = true;
  const int kept = nodes[pair.one].domain;
  const int merged = nodes[pair.other].domain;
  for (auto& node : nodes) {
    if (node.domain == merged) node.domain = kept;
  }
}

/// A pair that did not work has no transport, and counts for any node.
bool counts_for(const NodePair& pair, const Standing& node) {
  return pair.score() == 0 || pair.over_nvlink() == node.has_nvlink_partner;
}

}  // namespace

Standings assess_nodes(const ClusterReport& report) {
  Standings standings{Peers(), Peers(), std::vector<Standing>(report.nodes.size())};
  auto& nodes = standings.nodes;
  for (int place = 0; auto& node : nodes) node.domain = place++;
  const auto ring = ring_rounds(joined_nodes(report).size());
  const auto for_each_pair = [&](auto visit) {
    for (std::size_t round = 0; round < report.rounds.size(); ++round) {
      for (const auto& pair : report.rounds[round]) visit(pair, round >= ring);
    }
  };
  std::vector<double> network_scores;
  std::vector<double> nvlink_scores;
  for_each_pair([&](const NodePair& pair, bool retest) {
    if (retest || pair.score() == 0) return;
    (pair.over_nvlink() ? nvlink_scores : network_scores).push_back(pair.score());
    if (pair.over_nvlink()) join_domains(pair, nodes);
  });
  if (network_scores.empty() && nvlink_scores.empty()) return standings;
  standings.network_pairs = Peers(network_scores, Reference::upper_quartile);
  standings.nvlink_pairs = Peers(nvlink_scores, Reference::upper_quartile);

  for_each_pair([&](const NodePair& pair, bool) {
    for (const int place : {pair.one, pair.other}) {
      auto& node = nodes.at(place);
      node.good |= pair.score() > 0 && counts_for(pair, node) &&
                   standings.pairs_like(node).status(pair.score(), pair_tolerance) == Status::pass;
    }
  });
  for_each_pair([&](const NodePair& pair, bool retest) {
    for (const auto& [suspect, partner] : {std::pair{pair.one, pair.other}, {pair.other, pair.one}}) {
      if (nodes.at(suspect).good || !nodes.at(partner).good || !counts_for(pair, nodes[suspect])) continue;
      nodes[suspect].witnesses.push_back(partner);
      nodes[suspect].best = std::max(nodes[suspect].best, pair.score());
      nodes[suspect].retested |= retest;
    }
  });
  return standings;
}

std::vector<std::vector<NodePair>> rail_rounds(const ClusterReport& report) {
  std::map<int, std::vector<int>> rings;
  for (const int place : report.request.rehearsal > 0 ? std::vector<int>{} : joined_nodes(report)) {
    const auto& node = report.nodes[place];
    for (int rail = 0; rail < std::min<int>(node.joined, std::ssize(node.rails)); ++rail) {
      if (!node.rails[rail].empty()) rings[rail].push_back(place);
    }
  }
  std::vector<std::vector<NodePair>> rounds;
  for (const auto& [rail, ring] : rings) {
    rounds.resize(std::max(rounds.size(), ring_rounds(ring.size())));
    for (std::size_t round = 0; round < ring_rounds(ring.size()); ++round) {
      for (const auto& pair : ring_round(ring, round)) rounds[round].emplace_back(pair).rail = rail;
    }
  }
  return rounds;
}

std::vector<NodePair> next_round(const ClusterReport& report) {
  const auto joined = joined_nodes(report);
  const auto ring = ring_rounds(joined.size());
  if (report.rounds.size() < ring) return ring_round(joined, report.rounds.size());
  if (report.rounds.size() >= ring + 1 + std::bit_width(joined.size())) return {};

  const auto standings = assess_nodes(report).nodes;
  std::set<int> free;
  std::ranges::copy_if(joined, std::inserter(free, free.end()), [&](int node) { return standings[node].good; });
  std::vector<NodePair> pairs;
  for (const int node : joined) {
    if (standings[node].good || standings[node].convicted()) continue;
    const auto partner = partner_for(node, standings, free);
    if (!partner) continue;
    free.erase(*partner);
    pairs.push_back({node, *partner});
  }
  return pairs;
}

}  // namespace gpuvet::verdict
