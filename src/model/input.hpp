// What became of each file that `gpuvet report` was given. Member names are the report's field names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/result.hpp"
#include "model/source.hpp"

namespace gpuvet {

/// A line that looks like a fault, and that no reader understood.
struct UnreadLine {
  Source source;
  std::string text;
  GPUVET_FIELDS(source, text)
};

struct InputFile {
  std::string file;
  /// The outputs that were found in it, such as "nvidia-smi -q". A file with none was skipped.
  std::vector<std::string> formats;
  /// Each line that is not blank is counted once.
  std::int64_t lines_used = 0, lines_ignored = 0, lines_not_understood = 0;
  /// The first few of the lines that were not understood.
  std::vector<UnreadLine> not_understood;
  GPUVET_FIELDS(file, formats, lines_used, lines_ignored, lines_not_understood, not_understood)
};

/// GPUs of one output that gives nothing to match them to the machine's GPUs by, such as `nvidia-smi -q | grep`.
/// Their faults count against the machine, and blame no particular GPU.
struct UnidentifiedGpus {
  std::string format;
  std::vector<Gpu> gpus;
  std::vector<Result> results;
  GPUVET_FIELDS(format, gpus, results)
};

}  // namespace gpuvet
