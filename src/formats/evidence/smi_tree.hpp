// nvidia-smi's XML has all of its facts. Its other forms are put into the same tree, and read from there.
#pragma once

#include <array>
#include <pugixml.hpp>
#include "formats/evidence/piece.hpp"

namespace gpuvet::formats {

/// In the order of ClockEvent.
inline constexpr std::array clock_reason_names{"gpu_idle",
                                               "applications_clocks_setting",
                                               "sw_power_cap",
                                               "hw_slowdown",
                                               "sync_boost",
                                               "sw_thermal_slowdown",
                                               "hw_thermal_slowdown",
                                               "hw_power_brake_slowdown",
                                               "display_clocks_setting"};

/// Of an element that has <gpu> children.
void read_smi_tree(pugi::xml_node log, Piece& piece);

/// Sets the element at a path such as "ecc_mode/current_ecc", unless it has a value already.
void put_element(pugi::xml_node parent, std::string_view path, const std::string& value);

}  // namespace gpuvet::formats
