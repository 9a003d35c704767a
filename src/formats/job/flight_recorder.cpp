// The fields are those of FlightRecorder.hpp and FlightRecorderDetail.hpp in PyTorch's torch/csrc/distributed/c10d.
#include "formats/job/flight_recorder.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>
#include <tuple>

#include "base/pattern.hpp"
#include "base/text.hpp"
#include "formats/job/pickle.hpp"
#include "formats/job/rank_list.hpp"

namespace gpuvet::formats {
namespace {

// Limits on each level of a dump. They are far above what PyTorch writes.
constexpr std::size_t max_dump_entries = 4'000'000, max_dump_groups = 4096, max_dump_fields = 64;
constexpr std::size_t max_dump_tensors = 16, max_dump_dimensions = 16, max_dump_name_bytes = 200;

/// Whether every rank must give this operation an input of the same size.
bool needs_equal_inputs(std::string_view operation) {
  constexpr auto names = std::to_array<std::string_view>(
      {"all_reduce", "broadcast", "reduce", "_all_gather_base", "all_gather_single", "_reduce_scatter_base"});
  return std::ranges::find(names, operation.substr(operation.find(':') + 1)) != names.end();
}

class DumpReader {
 public:
  explicit DumpReader(std::string_view bytes) : pickle_(bytes), bytes_left_for_members_(bytes.size()) {}

  ParsedDump read() {
    const auto root = pickle_.root();
    const auto entries = member(root, "entries"), config = member(root, "pg_config");
    if (entries.type != Pickle::Type::list && config.type != Pickle::Type::dictionary)
      throw InputError("the pickle is not a flight-recorder dump");
    pickle_.for_each_item(entries, max_dump_entries + 1, [&](Value entry) { read_entry(entry); });
    if (parsed_.dump.entries.size() > max_dump_entries)
      throw InputError("the dump is over the limit of 4 million entries");
    pickle_.for_each_member(config, max_dump_groups, [&](Value name, Value group) { read_group(name, group); });
    pickle_.for_each_member(member(root, "pg_status"), max_dump_groups,
                            [&](Value id, Value status) { read_status(id, status); });
    finish_overtaken_entries();
    return std::move(parsed_);
  }

 private:
  using Value = Pickle::Value;
  using CallKey = std::tuple<std::string_view, std::optional<std::int64_t>, std::string_view>;

  Value member(Value dictionary, std::string_view name) const {
    Value found;
    pickle_.for_each_member(dictionary, max_dump_fields, [&](Value key, Value value) {
      if (pickle_.text(key) == name) found = value;
    });
    return found;
  }

  std::string_view name_in(Value value) const { return pickle_.text(value).substr(0, max_dump_name_bytes); }

  std::string_view first_name_in(Value list) const {
    auto name = name_in(list);
    pickle_.for_each_item(list, 1, [&](Value item) { name = name_in(item); });
    return name;
  }

  /// Some versions write counters as text.
  std::optional<std::int64_t> number_in(Value value) const {
    const auto text = name_in(value);
    std::int64_t number = 0;
    if (!text.empty() && std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc())
      return number;
    return value.integer();
  }

  std::int64_t elements_in(Value sizes) const {
    std::uint64_t total = 0;
    pickle_.for_each_item(sizes, max_dump_tensors, [&](Value shape) {
      std::uint64_t elements = 1;
      pickle_.for_each_item(shape, max_dump_dimensions,
                            [&](Value extent) { elements *= extent.integer().value_or(1); });
      total += elements;
    });
    return static_cast<std::int64_t>(total);
  }

  std::uint16_t group_index(std::string_view name) {
    auto& groups = parsed_.dump.groups;
    const auto [known, is_new] = group_indices_.try_emplace(name, groups.size());
    if (is_new) groups.push_back({.name = std::string(name)});
    if (groups.size() > max_dump_groups) throw InputError("the dump is over the limit of 4,096 process groups");
    return known->second;
  }

  std::uint32_t call_index(const CallKey& key) {
    auto& calls = parsed_.dump.calls;
    const auto [known, is_new] = call_indices_.try_emplace(key, calls.size());
    const auto& [operation, elements, type] = key;
    if (is_new) calls.push_back({std::string(operation), elements, std::string(type)});
    return known->second;
  }

  void read_entry(Value fields) {
    Value group_name, group_id, sizes, types, created;
    std::string_view operation, state;
    FlightEntry entry;
    bool is_retired = false;
    pickle_.for_each_member(fields, max_dump_fields, [&](Value key, Value value) {
      const auto name = pickle_.text(key);
      if (name == "collective_seq_id" || name == "seq_id") entry.sequence = value.integer().value_or(0);
      if (name == "is_p2p") entry.is_point_to_point = value.integer() == 1;
      if (name == "retired") is_retired = value.integer() == 1;
      if (name == "profiling_name") operation = name_in(value);
      if (name == "state") state = pickle_.text(value);
      if (name == "process_group") group_name = value;
      if (name == "pg_id") group_id = value;
      if (name == "input_sizes") sizes = value;
      if (name == "input_dtypes") types = value;
      if (name == "time_created_ns") created = value;
    });
    if (operation.empty() || state.empty()) throw InputError("an entry of the dump has no operation or no state");
    // Gloo numbers its collectives by itself, and has no CUDA events that would mark them as completed.
    const bool is_gloo = operation.starts_with("gloo:");
    entry.is_finished = state == "completed" || (is_gloo && is_retired);
    entry.is_point_to_point = entry.is_point_to_point || contains(operation, ":send") || contains(operation, ":recv");
    entry.group = group_index(first_name_in(group_name));
    if (needs_equal_inputs(operation)) {
      entry.call = call_index({operation, elements_in(sizes), first_name_in(types)});
    } else {
      entry.call = call_index({operation, std::nullopt, ""});
    }

    auto& group = parsed_.dump.groups[entry.group];
    if (!entry.is_point_to_point) group.last_enqueued = std::max(group.last_enqueued, entry.sequence);
    group.has_batches = group.has_batches || is_gloo || operation.ends_with(":coalesced");
    if (const auto id = group_id.integer()) groups_by_id_.try_emplace(*id, entry.group);
    if (const auto nanoseconds = created.integer()) parsed_.dump.time = static_cast<double>(*nanoseconds) / 1e9;
    parsed_.dump.entries.push_back(entry);
  }

  void read_group(Value name, Value group) {
    const auto members = pickle_.text(member(group, "ranks"));
    // Groups with equal members may share one text, but not without limit.
    constexpr std::size_t most_sharing = 64;
    if (members.size() / most_sharing > bytes_left_for_members_)
      throw InputError("the dump's process groups are too large");
    bytes_left_for_members_ -= members.size() / most_sharing;
    parsed_.groups.push_back({std::string(name_in(name)), std::string(name_in(member(group, "desc"))), members});
  }

  /// The counters are by `pg_id`, which only the entries link to a group's name.
  void read_status(Value id, Value status) {
    const auto enqueued = number_in(member(status, "last_enqueued_collective")).value_or(0);
    const auto completed = number_in(member(status, "last_completed_collective")).value_or(0);
    if (parsed_.dump.entries.empty() && enqueued > 0 && enqueued > completed) parsed_.dump.waits_unrecorded = true;
    const auto known = groups_by_id_.find(number_in(id).value_or(-1));
    if (known == groups_by_id_.end()) return;
    auto& group = parsed_.dump.groups[known->second];
    if (group.last_enqueued > 0) group.last_enqueued = std::max(group.last_enqueued, enqueued);
  }

  /// The members of a batch are never marked as completed themselves. A later entry of their group shows it.
  void finish_overtaken_entries() {
    std::vector<bool> has_later_finished(parsed_.dump.groups.size());
    for (auto& entry : parsed_.dump.entries | std::views::reverse) {
      entry.is_finished = entry.is_finished || has_later_finished[entry.group];
      if (entry.is_finished) has_later_finished[entry.group] = true;
    }
  }

  Pickle pickle_;
  std::size_t bytes_left_for_members_;
  ParsedDump parsed_;
  std::map<std::string_view, std::uint16_t> group_indices_;
  std::map<std::int64_t, std::uint16_t> groups_by_id_;
  std::map<CallKey, std::uint32_t> call_indices_;
};

}  // namespace

bool is_pickled_dictionary(std::string_view start) {
  static const Pattern opening{R"((?s)^\x80[\x02-\x05](?:\x95.{8})?\})"};
  return opening.found_in(start.substr(0, 16));
}

std::optional<int> rank_in_dump_name(std::string_view file_name) {
  static const Pattern ending{R"((?:^|\D)(?P<rank>\d{1,6})(?:\.pkl|\.pickle)?(?:\.gz)?$)"};
  return ending.search(file_name).integer("rank");
}

ParsedDump parse_flight_dump(std::string_view bytes) { return DumpReader(bytes).read(); }

void add_groups(const std::vector<ParsedDump::Group>& groups, FlightRecords& records) {
  for (const auto& group : groups) {
    if (!records.groups.contains(group.name))
      records.groups[group.name] = {group.description, parse_rank_list(group.members)};
  }
}

}  // namespace gpuvet::formats
