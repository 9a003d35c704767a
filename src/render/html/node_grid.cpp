#include "render/html/node_grid.hpp"
#include <algorithm>
#include <array>
#include <cstring>

namespace gpuvet::render {

const char* verdict_sign(Verdict verdict) {
  return std::array{"✔", "▲", "?", "✖"}.at(static_cast<std::size_t>(verdict));
}

Markup node_grid(std::vector<GridNode> nodes) {
  // Names would not leave room for more than these on a screen.
  constexpr std::size_t most_named = 128;
  // So that node9 comes before node10.
  std::ranges::sort(nodes, [](const GridNode& one, const GridNode& other) {
    return strverscmp(one.host.c_str(), other.host.c_str()) < 0;
  });
  Markup tiles;
  for (const auto& node : nodes) {
    const bool named = nodes.size() <= most_named || node.verdict != Verdict::pass;
    const auto link = node.anchor.empty() ? Markup{} : html(R"( href="#{}")", node.anchor);
    tiles += html(R"(<a class="{}"{} title="{}: {}">{}{}</a>)", name_of(node.verdict), link, node.host,
                  node.cause.empty() ? name_of(node.verdict) : node.cause, verdict_sign(node.verdict),
                  named ? " " + node.host : "");
  }
  return html("<div class=\"nodes\">{}</div>\n", tiles);
}

}  // namespace gpuvet::render
