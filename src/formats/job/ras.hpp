// Reads the answer of NCCL's RAS to STATUS or VERBOSE STATUS, as text or as JSON.
#pragma once

#include <string_view>

#include "model/ras.hpp"

namespace gpuvet::formats {

/// Whether a file that starts like this is such an answer.
bool is_ras_status(std::string_view start);

/// The replies to earlier commands, such as "OK", may come before it. Throws InputError if it is no status, or is cut
/// short.
RasStatus parse_ras_status(std::string_view text);

}  // namespace gpuvet::formats
