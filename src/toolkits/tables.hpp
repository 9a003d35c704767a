// The tables of a census, and the differences between two toolkits.
#pragma once

#include "base/table.hpp"
#include "toolkits/toolkit.hpp"

namespace gpuvet::toolkits {

/// `name` is versions, symbols, sizes or archs.
Table census_table(const Census& census, const std::string& name);

/// `what` is version, bytes, symbols, cubins, ptx or library.
struct Change {
  std::string subject, what;
  std::optional<std::string> before, after;
  std::vector<std::string> added, removed;
  GPUVET_FIELDS(subject, what, before, after, added, removed)
};

struct Difference {
  std::string before, after;
  std::vector<Change> changes;
  GPUVET_FIELDS(before, after, changes)
};

Difference difference_of(const Toolkit& before, const Toolkit& after);
/// What has changed, and then each symbol that has come or gone.
std::vector<Table> difference_tables(const Difference& difference);

}  // namespace gpuvet::toolkits
