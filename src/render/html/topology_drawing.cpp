#include "render/html/topology_drawing.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "model/topology.hpp"

namespace gpuvet::render {
namespace {

constexpr int box_width = 96, box_height = 20, column_step = 166, row_step = 28;

struct Branch {
  std::string address, label;
  const Gpu* gpu = nullptr;
  std::vector<Branch> children;
};

class TopologyDrawing {
 public:
  explicit TopologyDrawing(const Report& report) : report_(report), node_(report.node) {
    for (const auto& gpu : node_.gpus) {
      auto& leaf = graft(gpu.pci.value_or(gpu.id()));
      leaf.label = fmt::format("GPU {}", gpu.index);
      leaf.gpu = &gpu;
    }
    for (const auto& function : node_.pci.value_or({})) {
      if (!function.is_nvidia_gpu()) continue;
      if (auto& leaf = graft(function.address); leaf.gpu == nullptr) leaf.label = "GPU " + leaf.label;
    }
    for (const auto& nic : node_.nics) {
      if (node_.find_function(nic.pci) != nullptr) graft(nic.pci).label = nic.name;
    }
    for (const auto& finding : report.findings) {
      if (finding.severity != Severity::info) mark(finding);
    }
  }

  Markup draw() {
    for (const auto& root : top_.children) draw_branch(root, 0);
    if (rows_ == 0) return {};
    draw_nvlinks();
    return html(
        R"(<div class="scroll"><svg class="tree" viewBox="-2 -2 {0} {1}" style="min-width:{2}px;max-width:{0}px" role="img" aria-label="PCI and NVLink topology">{3}{4}</svg></div>)",
        right_ + 200, rows_ * row_step, (right_ + 200) * 2 / 3, lines_, boxes_);
  }

 private:
  Branch& graft(const std::string& address) {
    const auto path = path_to_root(node_, address);
    std::vector<std::string> addresses{path.empty() ? "host" : path.back()->parent};
    for (auto step = path.rbegin(); step != path.rend(); ++step) addresses.push_back((*step)->address);
    if (path.empty()) addresses.push_back(address);
    Branch* branch = &top_;
    for (const auto& step : addresses) {
      const auto found = std::ranges::find(branch->children, step, &Branch::address);
      branch = found != branch->children.end()
                   ? &*found
                   : &branch->children.emplace_back(Branch{step, step.starts_with("0000:") ? step.substr(5) : step});
    }
    return *branch;
  }

  /// A finding on a PCIe link has its bridge in `parts`. Where it has none, the link is the GPU's own.
  void mark(const Finding& finding) {
    for (const auto& id : finding.gpus) {
      const Gpu* gpu = node_.find_gpu(id);
      const auto address = gpu == nullptr ? id : gpu->pci.value_or(id);
      blamed_.insert(address);
      if (finding.code.starts_with("nvlink.")) bad_nvlinks_.insert(address);
      if (!contains({"link.width", "link.generation", "link.narrow_hop", "link.errors"}, finding.code)) continue;

      const auto path = path_to_root(node_, address);
      const auto named =
          std::ranges::find_if(path, [&](const PciFunction* step) { return contains(finding.parts, step->address); });
      auto place = named == path.end() ? 0 : static_cast<std::size_t>(named - path.begin());
      if (place > 0) blamed_.insert(path[place]->address);
      // Ports alternate: one that faces down has its link below it.
      place -= place % 2;
      bad_hops_.insert(path.empty() ? address : path[place]->address);
    }
  }

  /// Under load where that was seen, as an idle link drops its generation.
  std::string link_text(const Branch& branch) const {
    for (const auto& result : report_.results) {
      const auto hop = std::ranges::find(result.hops, branch.address, &Hop::address);
      if (hop != result.hops.end() && hop->link.width.known() && hop->link.generation.known())
        return fmt::format("gen{} x{}", *hop->link.generation, *hop->link.width);
    }
    const auto* function = node_.find_function(branch.address);
    const auto width = branch.gpu != nullptr                     ? branch.gpu->pcie.width
                       : function != nullptr && function->detail ? function->detail->link.width
                                                                 : Count();
    return width.known() ? fmt::format("x{}", *width) : "";
  }

  /// Returns the height of its middle.
  int draw_branch(const Branch& branch, int depth) {
    const int left = depth * column_step;
    std::vector<int> middles;
    middles.reserve(branch.children.size());
    for (const auto& child : branch.children) middles.push_back(draw_branch(child, depth + 1));
    const int middle = middles.empty() ? rows_++ * row_step + box_height / 2 : (middles.front() + middles.back()) / 2;
    for (std::size_t at = 0; at < middles.size(); ++at) {
      const auto& child = branch.children[at];
      const bool bad = bad_hops_.contains(child.address);
      // A root complex and a switch have no link inside them.
      const auto text = depth % 2 == 1 || child.children.empty() ? link_text(child) : "";
      lines_ += html(R"(<g class="{}" data-hop="{}"><path d="M{} {}h6V{}H{}"/><text x="{}" y="{}">{}{}</text></g>)",
                     bad ? "fail" : "", child.address, left + box_width, middle, middles[at], left + column_step,
                     left + box_width + 9, middles[at] - 4, bad ? "✖" : "", text);
    }
    draw_box(left, middle, box_width, branch.label, branch.address);
    right_ = std::max(right_, left + box_width);
    if (branch.gpu != nullptr) gpus_.push_back({branch.gpu, left + box_width, middle});
    return middle;
  }

  void draw_box(int left, int middle, int width, const std::string& label, const std::string& address) {
    const bool bad = blamed_.contains(address);
    boxes_ += html(
        R"(<g class="{}"><title>{}</title><rect x="{}" y="{}" width="{}" height="{}" rx="4"/><text x="{}" y="{}" text-anchor="middle">{}{}</text></g>)",
        bad ? "fail" : "", address, left, middle - box_height / 2, width, box_height, left + width / 2, middle + 4,
        bad ? "✖ " : "", fmt::format("{:.14}", label));
  }

  void draw_nvlinks() {
    std::vector<int> switched;
    for (const auto& [gpu, left, middle] : gpus_) {
      const auto links = gpu->nvlinks.value_or({});
      const auto active = std::ranges::count_if(links, &NvLink::active);
      const bool bad = bad_nvlinks_.contains(gpu->pci.value_or(gpu->id()));
      if (active == 0 && !bad) continue;
      const bool to_switch =
          std::ranges::any_of(links, [](const NvLink& link) { return link.to_switch.value_or(false); });
      auto path = html("M{} {}H{}", left, middle, right_ + (to_switch ? 120 : 100));
      if (to_switch) switched.push_back(middle);
      for (const auto& other : gpus_) {
        if (!to_switch && other.middle > middle && nvlinks_between(*gpu, *other.gpu) > 0)
          path += html("M{} {}q{} {} 0 {}", right_ + 100, middle, std::min(180, 20 + (other.middle - middle) / 2),
                       (other.middle - middle) / 2, other.middle - middle);
      }
      lines_ += html(R"(<g class="nvlink {}"><path d="{}"/><text x="{}" y="{}">{}NVLink {}/{}</text></g>)",
                     bad ? "fail" : "", path, left + 6, middle - 4, bad ? "✖ " : "", active, links.size());
    }
    if (switched.empty()) return;
    const auto [top, bottom] = std::ranges::minmax(switched);
    lines_ += html(R"(<g class="nvlink"><path d="M{} {}V{}"/></g>)", right_ + 120, top, bottom);
    draw_box(right_ + 120, (top + bottom) / 2, 70, "NVSwitch", "NVSwitch");
  }

  struct PlacedGpu {
    const Gpu* gpu;
    int left, middle;
  };

  const Report& report_;
  const Node& node_;
  Branch top_;
  std::set<std::string> blamed_, bad_hops_, bad_nvlinks_;
  std::vector<PlacedGpu> gpus_;
  int rows_ = 0, right_ = 0;
  Markup lines_, boxes_;
};

}  // namespace

Markup topology_drawing(const Report& report) { return TopologyDrawing(report).draw(); }

}  // namespace gpuvet::render
