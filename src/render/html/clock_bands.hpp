#pragma once

#include "model/result.hpp"
#include "render/html/markup.hpp"

namespace gpuvet::render {

/// A labelled row for each reason that held the clock down, with a band wherever it did.
Markup clock_bands(const Series& events, const std::string& subject);

}  // namespace gpuvet::render
