// Removing what terminals, launchers and log stores add to the lines of a tool's output.
#pragma once

#include <string>
#include <string_view>

namespace gpuvet::formats {

/// Without a terminal's codes for colours and titles, and with plain spaces for those that do not break. The result
/// points into `line` or into `buffer`.
std::string_view without_terminal_codes(std::string_view line, std::string& buffer);

/// The "node7" of "node7: text", as pdsh, clush and `srun -l` write it. Empty where there is none.
std::string_view label_of(std::string_view line);

/// Removes a prefix that has the same shape as `example`: the same words and punctuation, with any other numbers and
/// spacing. A line that has no such prefix comes back as it is.
std::string_view without_prefix_like(std::string_view example, std::string_view line);

}  // namespace gpuvet::formats
