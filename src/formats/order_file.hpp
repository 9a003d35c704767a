// The order, in TOML. docs/expectations.md describes it.
#pragma once

#include "model/report.hpp"

namespace gpuvet::formats {

constexpr int order_format = 1;
constexpr std::size_t max_order_bytes = 64U << 10U;

/// Throws InputError with the line at fault.
Order parse_order(std::string_view text, const std::vector<CheckSpec>& catalog,
                  const std::vector<FindingKind>& findings);

/// Of all but its waivers. The catalog gives the units of its floors.
std::string order_text(const Order& order, const std::vector<CheckSpec>& catalog);

}  // namespace gpuvet::formats
