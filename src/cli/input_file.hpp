// Reads a small file that the user named, such as an order.
#pragma once

#include <string>

#include "base/text.hpp"
#include "os/text_file.hpp"

namespace gpuvet::cli {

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
