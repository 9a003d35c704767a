// Reports as JSON text. An unknown fact "x" is null, with "x_reason" beside it.
#pragma once

#include <string>
#include <string_view>

#include "model/cluster.hpp"
#include "model/comparison.hpp"

namespace gpuvet {

constexpr std::size_t max_report_bytes = 64U << 20U;

/// Indented, for people and files.
std::string to_json(const Report& report);
std::string to_json(const ClusterReport& report);
std::string to_json(const Comparison& comparison);
std::string to_json(const Node& node);
std::string to_json(const HistoryView& history);

/// Throws InputError, naming the field at fault. Fields that it does not know are ignored.
std::variant<Report, ClusterReport> parse_any_report(std::string_view text);

}  // namespace gpuvet
