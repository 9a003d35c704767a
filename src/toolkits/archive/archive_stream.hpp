// Reads a toolkit from an archive without unpacking it.
#pragma once

#include <atomic>
#include <filesystem>

#include "toolkits/collector.hpp"

namespace gpuvet::toolkits {

/// Passes the files of a tar or zip archive to `collector`. One library at a time goes to a nameless file in `scratch`,
/// and nothing else is unpacked. It returns early once `stop` is set. Throws InputError for a damaged or hostile
/// archive.
void stream_archive(std::string_view bytes, const std::filesystem::path& scratch, Collector& collector,
                    const std::atomic<bool>& stop);

}  // namespace gpuvet::toolkits
