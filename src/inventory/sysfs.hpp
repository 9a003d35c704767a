// Files of /sys, /proc and /etc as readings.
#pragma once

#include <filesystem>

#include "base/reading.hpp"

namespace gpuvet::inventory {

using Path = std::filesystem::path;

Text read_bytes(const Path& file);
/// Trimmed. An empty file is unknown.
Text read_text(const Path& file);
/// The leading number, decimal or with 0x.
Count read_count(const Path& file);
/// What follows `key` on the first line that starts with it, trimmed and without quotes.
Text read_keyed(const Path& file, std::string_view key);
/// With all links followed; empty where it does not exist.
Path resolved(const Path& link);
Count parse_count(const Text& text);

}  // namespace gpuvet::inventory
