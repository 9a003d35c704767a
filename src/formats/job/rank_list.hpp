// Lists of ranks as Python prints them, such as "0, 1, 2".
#pragma once

#include <string_view>
#include <vector>

namespace gpuvet::formats {

constexpr int max_job_ranks = 1 << 20;

/// Brackets around the list are allowed. Anything in it that cannot be a rank is left out.
std::vector<int> parse_rank_list(std::string_view list);

}  // namespace gpuvet::formats
