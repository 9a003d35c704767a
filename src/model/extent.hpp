#pragma once

#include <map>
#include "model/check.hpp"
#include "model/finding.hpp"

namespace gpuvet {

struct Slot {
  std::string id;
  /// Empty for a MIG instance.
  std::string pci;
  GPUVET_FIELDS(id, pci)
};

/// How hard a run looked, and at what. It decides whether that run clears what an earlier one found.
struct Extent {
  Level level = Level::passive;
  double burn_seconds = 0;
  std::vector<Slot> gpus;
  /// For each check that ran, the ids of its GPUs.
  std::map<std::string, std::vector<std::string>> checks;
  std::vector<Unchecked> unchecked;
  /// The codes of those of its findings that the facts show with no load.
  std::vector<std::string> found_without_load;
  GPUVET_FIELDS(level, burn_seconds, gpus, checks, unchecked, found_without_load)
};

}  // namespace gpuvet
