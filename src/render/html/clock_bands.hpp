// Draws when a GPU was throttled during a burn.
#pragma once

#include "model/result.hpp"
#include "render/html/markup.hpp"

namespace gpuvet::render {

/// A labelled row for each reason of throttling, with a band wherever it was active. The time axis ends at `seconds`.
Markup clock_bands(const Series& events, const std::string& subject, double seconds);

}  // namespace gpuvet::render
