#pragma once

#include <string_view>

#include "model/report.hpp"

namespace gpuvet::formats {

/// The output of `nvidia-smi -q -x`, schemas 11 to 13, as the report of a passive run. Throws InputError.
Report parse_smi_dump(std::string_view xml);

}  // namespace gpuvet::formats
