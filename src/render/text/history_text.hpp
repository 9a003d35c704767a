// The text format of `gpuvet history`.
#pragma once

#include "model/report.hpp"

namespace gpuvet::render {

/// A timeline for each part of each host, then the findings and the verdict.
std::string history_text(const HistoryView& history, bool colour);

}  // namespace gpuvet::render
