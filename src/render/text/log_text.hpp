// Writes gpu.log.
#pragma once

#include "model/report.hpp"

namespace gpuvet::render {

/// gpu.log: the inventory and a table for each check, under ### headings, in the order of the classic acceptance
/// script.
std::string log_text(const Report& report);

}  // namespace gpuvet::render
