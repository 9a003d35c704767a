// Counts in messages, with a real plural.
#pragma once

#include <string>
#include <string_view>

namespace gpuvet {

/// "1 node", "3 nodes". The noun must form its plural with an s.
template <class Number>
std::string with_count(Number count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

}  // namespace gpuvet
