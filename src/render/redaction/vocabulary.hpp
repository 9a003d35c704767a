// Decides whether a word can be shown without naming a machine, a person or their work.
#pragma once

#include <string_view>
#include <vector>

namespace gpuvet::redaction {

/// True for a word of gpuvet's own messages or of tool_words.txt, a number, a version, a device name such as mlx5_0,
/// and a compound of those. A word is a run of letters, digits, dots, hyphens and underscores.
bool is_public_word(std::string_view word);

/// The known words in lower case, separated by spaces. The build writes this function with cmake/vocabulary.sh, so a
/// new message needs no further step.
std::vector<std::string_view> vocabulary_lines();

}  // namespace gpuvet::redaction
