// Quoting for the commands that gpuvet suggests, so that a name from a file stays one word when it is pasted.
#pragma once

#include <string>

namespace gpuvet {

/// In quotes, unless a shell would leave it as it is.
std::string shell_word(const std::string& word);

}  // namespace gpuvet
