// The state of a GPU's PCIe path under load.
#pragma once

#include "model/report.hpp"

namespace gpuvet::verdict {

/// No CPU has a newer link. A gen6 card, such as a B300, meets it at a switch or in its slot.
constexpr std::int64_t newest_host_generation = 5;

struct LinkState {
  std::int64_t generation = 0, width = 0;
  /// The bridge, where it is not the GPU's own link.
  std::optional<std::string> bridge;

  double gb_per_s() const;
  /// "gen4 x8", or "gen4 x8 at bridge 0000:17:00.0".
  std::string text() const;
};

/// False where the host link is NVLink-C2C or shared memory, is encrypted, or is a virtual GPU's.
bool has_plain_pcie(const Node& node, const Gpu& gpu);

/// Whether its slot is built with fewer lanes or an older generation than the other GPU's.
bool is_slot_slower(const Node& node, const Gpu& gpu, const Gpu& other);

/// The GPU's own link while a check ran.
std::optional<LinkState> own_link(const Result& result);

/// The generation and width of a GPU's own link under load. Where link.host did not run, the generation is its highest.
PcieLink trained_link(const Report& report, const Gpu& gpu);

/// "; under load: gen5 x16 at the GPU, gen5 x4 at 0000:17:00.0".
std::string hops_evidence(const Node& node, const Result& result);

/// The slowest link on the path. A virtual machine's bridges are made up, so there it is the GPU's own.
std::optional<LinkState> narrowest_link(const Node& node, const Result& result);

/// The same, among the bridges of a route between two GPUs. Where link.host did not run, it is the GPU's own lanes at
/// their highest generation.
std::optional<LinkState> narrowest_link_on(const Report& report, const Gpu& gpu,
                                           const std::vector<const PciFunction*>& route);

}  // namespace gpuvet::verdict
