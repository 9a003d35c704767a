// Reads a small file that the user named, such as an order, and tells text from binary data.
#pragma once

#include <string>

#include "base/pattern.hpp"
#include "base/text.hpp"
#include "os/text_file.hpp"

namespace gpuvet::cli {

/// A program holds the text of its error messages. A log may have a run of zero bytes after a crash, but not many runs.
inline bool holds_no_text(std::string_view start) {
  static const Pattern many_runs_of_zeros{R"((?s)(?:\x00+[^\x00]+){8})"};
  return many_runs_of_zeros.found_in(start.substr(0, 4096));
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
