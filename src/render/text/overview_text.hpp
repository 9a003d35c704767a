// The short form of `gpuvet info`.
#pragma once

#include "model/report.hpp"

namespace gpuvet::render {

/// The inventory on one screen: what the GPUs share stands once, beside what differs.
std::string overview_text(const Report& inventory, bool colour);

}  // namespace gpuvet::render
