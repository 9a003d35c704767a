// TTLG's case files: the rank, that many extents, then the permutation. A rank of -1 skips the rest of its line.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace gpuvet::transpose {

constexpr std::size_t max_case_file_bytes = 16U << 20U;

/// The first axis is fastest, and output axis i is input axis permutation[i].
struct Case {
  int line = 0;
  std::vector<std::int64_t> extents;
  std::vector<int> permutation;
};

/// Throws InputError with the line of the first bad case.
std::vector<Case> parse_cases(std::string_view text);

}  // namespace gpuvet::transpose
