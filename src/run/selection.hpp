// Which checks and which GPUs a run covers.
#pragma once

#include "model/report.hpp"

namespace gpuvet::run {

/// A name is a check's id, or a group such as "memory", in any case. Checks in `only` run whatever their level.
/// Throws InputError for a name that matches nothing, and where no check is left.
Request plan_checks(const std::vector<CheckSpec>& catalog, Level level, const std::vector<std::string>& only,
                    const std::vector<std::string>& skip, const std::optional<std::string>& disk = {});

/// Whether only CUDA can say what CUDA_VISIBLE_DEVICES selects: it numbers unlike GPUs fastest first, not by address.
bool needs_cuda_order(const std::vector<Gpu>& gpus, std::string_view visible_devices);

/// Deselects what CUDA_VISIBLE_DEVICES hides. As in CUDA, the list ends at its first entry that names no GPU.
void keep_visible(std::vector<Gpu>& gpus, std::string_view visible_devices);

/// Deselects all that CUDA did not list.
void keep_listed(std::vector<Gpu>& gpus, const std::vector<Gpu>& cuda_gpus);

/// Deselects all but `names`: indices, UUIDs or their unique beginnings, and PCI addresses. Throws InputError for a
/// name that matches no visible GPU.
void keep_named(std::vector<Gpu>& gpus, const std::vector<std::string>& names);

}  // namespace gpuvet::run
