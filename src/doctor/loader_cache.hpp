// Reads the dynamic loader's cache.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuvet::doctor {

/// The names and paths of /etc/ld.so.cache, in the order in which the loader tries them. None where it is damaged.
std::vector<std::pair<std::string, std::string>> parse_loader_cache(std::string_view file);

}  // namespace gpuvet::doctor
