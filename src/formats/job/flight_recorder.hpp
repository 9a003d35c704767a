// Reads the dumps that PyTorch's flight recorder writes when a collective fails, one pickle for each rank.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/flight_dump.hpp"

namespace gpuvet::formats {

constexpr std::size_t max_dump_bytes = 256U << 20U;

/// Whether a file that starts like this is a pickled dictionary, as every dump is.
bool is_pickled_dictionary(std::string_view start);

/// A dump does not hold its own rank. PyTorch puts it at the end of the file's name.
std::optional<int> rank_in_dump_name(std::string_view file_name);

struct ParsedDump {
  struct Group {
    std::string name, description;
    /// Such as "[0, 1, 2]". Every member repeats this list, so it is parsed only once, by add_groups().
    std::string_view members;
  };

  FlightDump dump;
  /// They point into the bytes that were parsed.
  std::vector<Group> groups;
};

/// Throws InputError for a pickle that is damaged, is no dump, or holds more than plain data.
ParsedDump parse_flight_dump(std::string_view bytes);

/// Adds those that `records` does not have yet.
void add_groups(const std::vector<ParsedDump::Group>& groups, FlightRecords& records);

}  // namespace gpuvet::formats
