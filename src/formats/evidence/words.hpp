// Picking values out of other tools' lines.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvet::formats {

/// Parted by spaces and tabs.
std::vector<std::string> words_of(std::string_view line);

/// What follows `mark`, up to any of `ends`, trimmed. Empty where there is no such mark.
std::string value_after(std::string_view line, std::string_view mark, std::string_view ends);

/// The number with which the text starts, where that is finite and of a sensible size.
std::optional<double> leading_number(std::string_view text);
int whole_number(std::string_view text, int otherwise = -1);

/// As sysfs writes it, of "00000000:9B:00.0", "0000:9b:00" or "9b:00.0". Empty where it is none.
std::optional<std::string> pci_address_in(std::string_view text);

/// `shape` has 9 for a digit, _ for a digit or a space, and a for a letter. Any other character stands for itself.
bool starts_like(std::string_view text, std::string_view shape);

}  // namespace gpuvet::formats
