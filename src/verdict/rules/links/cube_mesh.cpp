#include "verdict/rules/links/cube_mesh.hpp"

#include <array>
#include <numeric>

#include "model/topology.hpp"
#include "verdict/rules/rules.hpp"

namespace gpuvet::verdict {
namespace {

constexpr std::size_t mesh_size = 8;
using MeshLinks = std::array<std::array<std::ptrdiff_t, mesh_size>, mesh_size>;

// The links between each two GPUs, as `nvidia-smi topo -m` shows them on a DGX-1 and on an AWS p3.16xlarge.
constexpr MeshLinks cube_mesh{{{0, 1, 1, 2, 2, 0, 0, 0},
                               {1, 0, 2, 1, 0, 2, 0, 0},
                               {1, 2, 0, 2, 0, 0, 1, 0},
                               {2, 1, 2, 0, 0, 0, 0, 1},
                               {2, 0, 0, 0, 0, 1, 1, 2},
                               {0, 2, 0, 0, 1, 0, 2, 1},
                               {0, 0, 1, 0, 1, 2, 0, 2},
                               {0, 0, 0, 1, 2, 1, 2, 0}}};

/// For each GPU, the links that it lacks if it has this place in the mesh. Empty where it has one that the mesh lacks.
std::vector<std::ptrdiff_t> missing_at(const MeshLinks& active, std::size_t gpus,
                                       const std::array<std::size_t, mesh_size>& places) {
  std::vector<std::ptrdiff_t> missing(gpus);
  for (std::size_t from = 0; from < gpus; ++from) {
    for (std::size_t to = 0; to < gpus; ++to) {
      const auto lacked = cube_mesh.at(places.at(from)).at(places.at(to)) - active.at(from).at(to);
      if (lacked < 0) return {};
      missing[from] += lacked;
    }
  }
  return missing;
}

}  // namespace

bool is_part_of_cube_mesh(const Node& node, const Gpu& gpu) {
  const auto& model = model_of(gpu);
  return node.host.in_virtual_machine() && node.gpus.size() < mesh_size && model.form == Form::sxm &&
         model.capability == 70 && !has_nvswitch_on_bus(node) && std::ranges::none_of(node.gpus, has_switched_link);
}

std::optional<std::ptrdiff_t> missing_mesh_links(const Node& node, const Gpu& gpu) {
  const auto gpus = node.gpus.size();
  MeshLinks active{};
  for (std::size_t from = 0; from < gpus; ++from) {
    auto& row = active.at(from);
    for (std::size_t to = 0; to < gpus; ++to) row.at(to) = nvlinks_between(node.gpus[from], node.gpus[to]);
    if (std::reduce(row.begin(), row.end()) != nvlinks_in_use(node.gpus[from]).value_or(-1)) return std::nullopt;
  }

  const auto total = [](const auto& counts) { return std::reduce(counts.begin(), counts.end()); };
  std::array<std::size_t, mesh_size> places{};
  std::iota(places.begin(), places.end(), 0);
  std::vector<std::ptrdiff_t> best;
  do {
    const auto missing = missing_at(active, gpus, places);
    if (!missing.empty() && (best.empty() || total(missing) < total(best))) best = missing;
    // The order of the places that no GPU has makes no difference, so this skips to the last such order.
    std::reverse(places.begin() + static_cast<std::ptrdiff_t>(gpus), places.end());
  } while (std::next_permutation(places.begin(), places.end()));
  if (best.empty()) return std::nullopt;
  return best.at(std::ranges::find(node.gpus, gpu.id(), &Gpu::id) - node.gpus.begin());
}

}  // namespace gpuvet::verdict
