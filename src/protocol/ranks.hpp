// The messages between the ranks of `gpuvet cluster`.
#pragma once

#include "model/cluster.hpp"

namespace gpuvet {

/// What the ranks say to each other.
///
///     vetted     a node's first rank -> rank 0        join      that rank -> each rank of its node
///     measure    rank 0 -> each rank of a group       offer     each of them -> rank 0
///     resume     rank 0 -> each of them               measured  each of them -> rank 0
///     fetch_report  rank 0 -> a node's first rank     report    that rank -> rank 0
///     end        rank 0 -> all                        beat, roll_call and goodbye show who is alive
GPUVET_ENUM(Topic, vetted, join, measure, offer, resume, measured, fetch_report, report, end, beat, roll_call, goodbye)

struct Message {
  Topic topic = Topic::beat;
  int from = 0;
  std::optional<ClusterNode> node;
  std::vector<Gpu> gpus;
  /// For measure: the receiver's place in its group, the group's size, and whether it is a pair of nodes.
  int rank = 0, ranks = 0;
  bool pair = false;
  std::vector<std::string> offers;
  std::optional<Result> result;
  std::optional<Incident> incident;
  /// For measure: the one port to use.
  std::optional<std::string> rail;
  /// For report: the node's own report, as JSON.
  std::optional<std::string> report;
  GPUVET_FIELDS(topic, from, node, gpus, rank, ranks, pair, offers, result, incident, rail, report)
};

/// One line of JSON, and back. The parser throws InputError.
std::string to_json(const Message& message);
Message parse_message(std::string_view text);

}  // namespace gpuvet
