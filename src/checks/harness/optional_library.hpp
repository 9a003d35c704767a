// Finds NVIDIA's optional libraries where people really have them.
#pragma once

#include <functional>
#include <vector>

#include "os/library.hpp"

namespace gpuvet::checks {

/// It holds the folder of --libraries, and so reaches the workers.
constexpr const char* library_folder_variable = "GPUVET_LIBRARIES";

/// Why a library will not do; empty where it will.
using Objection = std::function<std::string(const os::Library&)>;

/// The first of `sonames` that loads and will do: from --libraries, the loader's path, toolkits, conda, then pip's
/// wheels. Throws Skip where there is none.
os::Library load_optional(const std::vector<std::string>& sonames, const Objection& objection);

/// Where it is set, load_optional() calls it with each file before it loads that, and with an empty text at the end.
std::function<void(const std::string&)>& load_listener();

/// How often this process has waited for a page of a file. While that grows, a library is still being read.
long reads_from_disk();

}  // namespace gpuvet::checks
