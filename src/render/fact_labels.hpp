// The names of inventory facts, as a person would write them.
#pragma once

#include <string>

namespace gpuvet::render {

/// "board vbios" becomes "Board VBIOS". The items of a list are numbered from 1.
std::string readable_label(const std::string& field);

}  // namespace gpuvet::render
