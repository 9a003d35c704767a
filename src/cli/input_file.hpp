// Reads a small file that the user named, such as an order, and tells text from binary data.
#pragma once

#include <algorithm>
#include <string>

#include "base/pattern.hpp"
#include "base/text.hpp"
#include "os/text_file.hpp"

namespace gpuvet::cli {

/// A program holds the text of its error messages. A log may have a run of zero bytes after a crash, but not many runs.
inline bool holds_no_text(std::string_view start) {
  static const Pattern many_runs_of_zeros{R"((?s)(?:\x00+[^\x00]+){8})"};
  start = start.substr(0, 4096);
  const auto is_control = [](char byte) {
    return byte > 0 && byte < ' ' && !contains("\t\n\r\b\f\x1b", std::string(1, byte));
  };
  return many_runs_of_zeros.found_in(start) || 20 * std::ranges::count_if(start, is_control) > std::ssize(start);
}

/// Reads and parses a user's file. An InputError of the parser gains the file's name.
template <class Parse>
auto parse_file(const std::string& file, std::size_t max_bytes, Parse parse) {
  try {
    return parse(os::TextFile(file, max_bytes).rest(max_bytes));
  } catch (const InputError& error) {
    throw InputError(file + ": " + error.what());
  }
}

}  // namespace gpuvet::cli
