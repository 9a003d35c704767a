// The place in an input file at which something was read.
#pragma once

#include <cstdint>
#include <string>

#include "base/fields.hpp"

namespace gpuvet {

struct Source {
  std::string file;
  /// Counted from 1. It is 0 for a file that has no lines, such as a binary dump.
  std::int64_t line = 0;
  auto operator<=>(const Source&) const = default;
  /// "dmesg.txt:812".
  std::string text() const { return line > 0 ? file + ":" + std::to_string(line) : file; }
  GPUVET_FIELDS(file, line)
};

}  // namespace gpuvet
