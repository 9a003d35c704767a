// The wording that all formats of a comparison share. With an order, nodes are accepted or rejected. Without one, they
// pass or fail. Nothing here is escaped yet.
#pragma once

#include "model/comparison.hpp"
#include "render/summary.hpp"

namespace gpuvet::render {

/// "accepted with remarks", or "passed with remarks" where there is no order.
std::string outcome_word(const Comparison& comparison, const ComparedHost& host);

struct NodeCount {
  std::size_t count = 0;
  std::string word;
  /// The verdict whose colour it has.
  Verdict tone = Verdict::pass;
};
/// Each outcome, even if no node has it. Only that of nodes which were not fully tested is left out at 0.
std::vector<NodeCount> count_outcomes(const Comparison& comparison);

/// The verdict whose colour and sign a node has.
Verdict tone_of(const ComparedHost& host);

/// "burn (10 min)". Empty for a missing host.
std::string level_words(const ComparedHost& host);

std::string network_words(const NetworkResult& network);

/// The counts of nodes, their levels, and the network's result.
std::vector<Line> delivery_lines(const Comparison& comparison);

}  // namespace gpuvet::render
