// The safety net under the readers: words that mean a fault, wherever they stand. A line that has them, and that no
// reader understood, is quoted in the report and rules out a pass.
#pragma once

#include "base/pattern.hpp"

namespace gpuvet::formats {

struct FaultSignature {
  std::string pattern;
  std::string_view sample;
};
const PatternTable<FaultSignature>& fault_signatures();

/// False for a command that searches for those words, and for a sentence that denies them.
bool looks_like_a_fault(std::string_view line);

/// Whether the text before some words of a fault shows that they are only mentioned, in one of those two ways.
bool is_only_mentioned(std::string_view before);

}  // namespace gpuvet::formats
