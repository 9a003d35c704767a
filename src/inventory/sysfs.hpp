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
/// A file that holds a number of 0 or more, and nothing else.
Count read_counter(const Path& file);
/// In bytes, of a line such as "MemTotal: 16 kB".
Count read_kibibytes(const Path& file, std::string_view key);
/// A list such as "0-3,8".
Reading<std::vector<int>> read_ranges(const Path& file);
/// Unknown unless the file holds one of these, in any case and after any number, as in "4: ACTIVE".
Text read_word(const Path& file, std::initializer_list<std::string_view> words);
/// A name or a version. Unknown where it is not printable.
Text read_name(const Path& file);
bool present(const Path& path);
/// The PCI function that a link leads to. Empty where it is none.
std::string pci_function_at(const Path& link);

}  // namespace gpuvet::inventory
