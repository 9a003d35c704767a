// What was ordered beside what was delivered, in each format.
#pragma once

#include "base/table.hpp"
#include "model/order.hpp"
#include "render/html/markup.hpp"

namespace gpuvet::render {

/// Each of these is empty for an order that has no lines.
std::string order_text(const std::vector<OrderLine>& lines, bool colour);
std::string order_markdown(const std::vector<OrderLine>& lines);
Markup order_html(const std::vector<OrderLine>& lines);

}  // namespace gpuvet::render
