// The dumps of PyTorch's flight recorder, which keeps the latest collectives of each rank. A job may have millions of
// entries, so each is kept small.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace gpuvet {

/// What a rank called. All ranks of a collective must agree on it.
struct FlightCall {
  /// Such as "nccl:all_reduce".
  std::string operation;
  /// Of the input. They are empty for operations whose ranks may differ in them, such as all_to_all.
  std::optional<std::int64_t> elements;
  std::string type;
  auto operator<=>(const FlightCall&) const = default;
};

struct FlightEntry {
  /// The collective's number within its group.
  std::int64_t sequence = 0;
  /// Indices into the dump's `groups` and `calls`.
  std::uint32_t call = 0;
  std::uint16_t group = 0;
  bool is_point_to_point = false, is_finished = false;
};

/// How far one rank has come in one process group.
struct FlightGroupProgress {
  /// The name, which is the same on every rank.
  std::string name;
  /// The highest number of a collective that the rank has enqueued.
  std::int64_t last_enqueued = 0;
  /// Batched operations are numbered differently on different ranks, so such a group cannot be compared by number.
  bool has_batches = false;
};

struct FlightDump {
  std::string file;
  std::vector<FlightGroupProgress> groups;
  std::vector<FlightCall> calls;
  /// Oldest first.
  std::vector<FlightEntry> entries;
  /// The recorder kept no entries, but its counters show work that has not finished.
  bool waits_unrecorded = false;
  /// When the last entry was made, in seconds since 1970.
  std::optional<double> time;
};

struct ProcessGroup {
  /// Such as "default_pg" or "TENSOR_MODEL_PARALLEL_GROUP".
  std::string description;
  /// Global ranks. Older versions of PyTorch list none for the group of all ranks.
  std::vector<int> members;
};

/// The dumps of one job.
struct FlightRecords {
  /// By rank.
  std::map<int, FlightDump> dumps;
  /// By name.
  std::map<std::string, ProcessGroup> groups;
  /// The ranks whose dump could not be used.
  std::set<int> damaged;
};

}  // namespace gpuvet
