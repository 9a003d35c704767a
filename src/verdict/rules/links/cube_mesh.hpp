// Eight V100s with no NVSwitch are wired as a hybrid cube mesh. A virtual machine that has some of them gets only the
// links among those, so its GPUs can differ in their numbers of active links: 4, 4, 5 and 5 in one half of the mesh.
#pragma once

#include "model/node.hpp"

namespace gpuvet::verdict {

bool is_part_of_cube_mesh(const Node& node, const Gpu& gpu);

/// How many links this GPU lacks, in the part of the mesh that fits the machine best. Empty where the links' far ends
/// are not known, or no part of the mesh has them.
std::optional<std::ptrdiff_t> missing_mesh_links(const Node& node, const Gpu& gpu);

}  // namespace gpuvet::verdict
