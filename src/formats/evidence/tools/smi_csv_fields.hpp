// The fields of nvidia-smi --query-gpu and --query-remapped-rows, and the elements of the XML that they stand for.
#pragma once

#include <string>
#include <string_view>

namespace gpuvet::formats {

/// Empty for a field that no rule needs.
std::string element_of_field(const std::string& field);

/// Whether a cell could be a value of this element. It tells a row from a stray line with as many commas.
bool could_be_value_of(std::string_view element, std::string_view cell);

}  // namespace gpuvet::formats
