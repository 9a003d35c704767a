// The kernel log's lines about memory, CPUs, network cards, drives and file systems.
#pragma once

#include <optional>
#include "model/health.hpp"

namespace gpuvet::formats {

/// Its `count` is the number of errors that the line stands for. `at_boot`: it is of the boot's first minute.
std::optional<KernelEvent> parse_host_line(const std::string& line, bool at_boot);

/// The device whose file system this line says is mounted anew. Empty for any other line.
std::string mounted_device(const std::string& line);

}  // namespace gpuvet::formats
