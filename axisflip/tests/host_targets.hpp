// The sets of CPU kernels that this machine can run, so that tests try each.
#pragma once

#include "host/execute.hpp"

namespace axisflip::detail {

inline std::vector<const host::Kernels*> host_targets() {
  std::vector<const host::Kernels*> all;
  while (const auto* kernels = host::target(static_cast<int>(all.size()))) all.push_back(kernels);
  return all;
}

}  // namespace axisflip::detail
