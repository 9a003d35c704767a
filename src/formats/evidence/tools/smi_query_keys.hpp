// The keys of nvidia-smi -q, from driver 460 to 595, and the elements of the XML that they stand for.
#pragma once

#include <string>
#include <string_view>

namespace gpuvet::formats {

/// `section` is the path of the headings above the key, such as "ecc errors/volatile", and both are in lower case. In
/// an excerpt some of those headings may be missing. Empty for a key that no rule needs.
std::string element_of_key(const std::string& section, const std::string& key, std::string_view value);

/// How far below a GPU a heading stands, for a paste that has lost its indentation.
std::size_t depth_of_heading(std::string_view heading);

}  // namespace gpuvet::formats
