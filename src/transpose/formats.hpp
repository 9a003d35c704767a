// The output formats of `gpuvet transpose`.
#pragma once

#include <string>

#include "transpose/measure.hpp"

namespace gpuvet::transpose {

/// `format` is text, ttlg, csv or json.
std::string format_outcomes(const std::vector<Outcome>& outcomes, const std::string& format);

}  // namespace gpuvet::transpose
