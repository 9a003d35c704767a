// What is read back from the database, to be worked up into a Past.
#pragma once

#include <map>
#include "history/sighting.hpp"

namespace gpuvet::history {

constexpr double day_seconds = 24 * 3600;

/// Its time is the history's own, which never runs backwards on a host.
struct Run {
  const std::string* host = nullptr;
  double time = 0, uptime = 0;
  const Situation* situation = nullptr;
  const Extent* extent = nullptr;
};

/// The runs of one boot on one day: the first value, the last, the least and the most.
struct Day {
  std::int64_t boot = 0;
  double first_time = 0, first = 0, last_time = 0, last = 0, least = 0, most = 0;
};

/// A GPU is known by its UUID on any host, and any other part by its host and name.
using PartKey = std::pair<std::string, std::string>;

inline PartKey key_of(const std::string& host, const std::string& part) {
  return {part.starts_with("GPU-") || part.starts_with("MIG-") ? "" : host, part};
}

/// The host that is asked about.
struct Viewpoint {
  std::string host;
  /// The time of its latest run, and how far that is ahead of its clock.
  double now = 0, ahead = 0;
  std::map<PartKey, double> cleared;

  std::string date(double time) const;
  double cleared_at(const PartKey& part) const { return cleared.contains(part) ? cleared.at(part) : -1; }
};

}  // namespace gpuvet::history
