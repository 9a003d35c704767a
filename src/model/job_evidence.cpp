#include "model/job_evidence.hpp"

namespace gpuvet {

bool same_host(std::string_view one, std::string_view other) {
  if (one.size() > other.size()) std::swap(one, other);
  if (one.empty() || !other.starts_with(one)) return false;
  return one.size() == other.size() || other[one.size()] == '.';
}

}  // namespace gpuvet
