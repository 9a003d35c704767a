#pragma once

#include "model/report.hpp"

namespace gpuvet::render {

/// A row for each figure and a column for each GPU, up to eight GPUs to a table.
std::string figure_tables(const Report& report, bool colour, bool brief = false);

}  // namespace gpuvet::render
