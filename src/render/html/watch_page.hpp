// The page of a watch: its answer, and timelines of each GPU and of the job's processes.
#pragma once

#include "model/report.hpp"

namespace gpuvet::render {

std::string watch_html(const Report& report);

}  // namespace gpuvet::render
