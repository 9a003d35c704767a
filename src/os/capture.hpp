// Runs another program with a time limit, and collects its output.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gpuvet::os {

struct Captured {
  /// Standard output and standard error together, up to 64 MiB.
  std::string output;
  /// As a shell gives it, so 127 where there is no such program. Empty where it did not end in time.
  std::optional<int> status;
};

/// Runs a program, which is looked for on PATH, with no input.
Captured capture(const std::vector<std::string>& command, double most_seconds, const std::string& folder = ".");

}  // namespace gpuvet::os
