#include "formats/job/rank_list.hpp"

#include <charconv>

#include "base/text.hpp"

namespace gpuvet::formats {

std::vector<int> parse_rank_list(std::string_view list) {
  if (list.starts_with('[')) list.remove_prefix(1);
  std::vector<int> ranks;
  for (const auto& word : split(list, ',')) {
    int rank = -1;
    std::from_chars(word.data(), word.data() + word.size(), rank);
    if (rank >= 0 && rank < max_job_ranks) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace gpuvet::formats
