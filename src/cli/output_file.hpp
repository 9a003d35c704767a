// Keeps a command from replacing a file that it reads. Call these before any work, so that no run is made in vain.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace gpuvet::cli {

/// Throws InputError if `output` is one of `inputs` under any name, or is an existing file in a folder among them.
/// The input "-" is standard input.
void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs);

/// Applies that to --to, and to the files in the --out folder `out`. It adds --expect and --baseline to the inputs.
void protect_inputs(const ReportFlags& flags, std::vector<std::string> inputs,
                    const std::optional<std::string>& out = {});

}  // namespace gpuvet::cli
