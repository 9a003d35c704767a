// Picking values out of other tools' lines, where a pattern cannot: in rows with any number of columns.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/reading.hpp"

namespace gpuvet::formats {

/// Separated by spaces and tabs. They point into the line.
std::vector<std::string_view> words_of(std::string_view line);

/// The number with which the text starts, where that is finite and of a sensible size.
std::optional<double> leading_number(std::string_view text);
int whole_number(std::string_view text, int otherwise = -1);

/// As sysfs writes it. Unknown if the text is no PCI address.
Text address_in(std::string_view text);

}  // namespace gpuvet::formats
