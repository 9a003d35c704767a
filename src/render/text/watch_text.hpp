// The text format of a watch, which is also its live screen.
#pragma once

#include "base/table.hpp"
#include "model/report.hpp"

namespace gpuvet::render {

/// The answer, where each GPU's time went, the findings and the verdict.
std::string watch_text(const Report& report, bool colour);
/// The same without the verdict, for a watch that goes on. `status` is the last line.
std::string watch_screen(const Report& report, const std::string& status, bool colour);

/// With `joined`, GPUs whose metrics are alike share a row.
Table watch_table(const Report& report, bool joined);
/// The traffic of the RDMA ports. Empty where they carried none.
std::string rdma_traffic_text(const Report& report);
/// "watched node-7 for 30 s".
std::string watch_note(const Report& report);

}  // namespace gpuvet::render
