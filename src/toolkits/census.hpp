// The entry point of `gpuvet toolkits`.
#pragma once

#include <functional>

#include "toolkits/remote/releases.hpp"
#include "toolkits/toolkit.hpp"

namespace gpuvet::toolkits {

struct CensusOptions {
  std::string root = "/", mirror = nvidia_downloads;
  /// Any thread may call these, one at a time: the first for what must be said, the second for progress.
  std::function<void(const std::string&)> say, show;
};

/// Of folders, files, URLs and releases, or with none of these, of the whole machine. In release order.
Census take_census(const std::vector<std::string>& arguments, const CensusOptions& options);

}  // namespace gpuvet::toolkits
