// What NVIDIA's own tools say of this machine, for a vendor.
#pragma once

#include <map>
#include <string>
#include <vector>
#include "render/redaction.hpp"

namespace gpuvet::cli {

struct BundleFiles {
  std::map<std::string, std::string> contents;
  /// A line for each file that is not there, with the reason.
  std::vector<std::string> left_out;
};

/// `redaction` is null where names may stay. Each tool has a time limit, as they hang on sick machines.
void add_driver_dumps(const std::string& root, Redaction* redaction, BundleFiles& files);

}  // namespace gpuvet::cli
