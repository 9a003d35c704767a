// What `gpuvet replay` saw of the user's own job.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "base/fields.hpp"

namespace gpuvet {

struct ReplayRun {
  std::string gpu;
  /// A hash of the output. Absent where the run failed or gave none, and `detail` then says how.
  std::optional<std::string> digest;
  /// Otherwise the last line that it printed.
  std::string detail;
  double seconds = 0;
  GPUVET_FIELDS(gpu, digest, detail, seconds)
};

struct Replay {
  std::vector<std::string> command;
  /// The file that was compared, in place of standard output.
  std::optional<std::string> output;
  int repeats = 0;
  std::vector<ReplayRun> runs;
  GPUVET_FIELDS(command, output, repeats, runs)
};

}  // namespace gpuvet
