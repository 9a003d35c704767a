// What the path between GPUs should give, and what stands on it.
#pragma once

#include "model/report.hpp"
#include "verdict/core/findings.hpp"

namespace gpuvet::verdict {

/// One way, for the copy engine. Empty where the path's rate is not known.
std::optional<Expectation> expect_peer(const Report& report, const Gpu& from, const Gpu& to, bool peer_access);

/// The bus bandwidth of a large collective among these GPUs, from the slowest path between any two.
std::optional<Expectation> expect_collective(const Report& report, const std::vector<std::string>& gpus);

/// The ACS and IOMMU settings that hinder the PCIe paths among these GPUs.
Evidence peer_obstacles(const Node& node, const std::vector<std::string>& gpus);

/// The same. For two GPUs it starts with their path and each bridge on it.
Evidence path_evidence(const Node& node, const std::vector<std::string>& gpus);

/// Of a collective on this many GPUs, each of which gives the rings this many NVLinks. Empty where their rate is not
/// known.
std::optional<Expectation> expect_ring(const Gpu& gpu, std::ptrdiff_t links, std::size_t gpus);

}  // namespace gpuvet::verdict
