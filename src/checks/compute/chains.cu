#include "checks/compute/chains.cuh"

#include <array>

namespace gpuvet::checks {

std::vector<std::uint64_t> expected_checksums(ChainType type, unsigned steps) {
  return with_chain(type, [steps](auto chain) {
    using Chain = decltype(chain);
    std::array<typename Chain::Value, chain_seeds> ends{};
    for (unsigned seed = 0; seed < chain_seeds; ++seed) ends[seed] = Chain::start(seed);
    for (unsigned step = 0; step < steps; ++step) {
      for (auto& value : ends) value = Chain::step(value);
    }
    std::vector<std::uint64_t> checksums(chain_seeds);
    for (unsigned thread = 0; thread < chain_seeds; ++thread) {
      for (unsigned index = 0; index < chains_per_thread; ++index) {
        checksums[thread] = add_to_checksum(checksums[thread], ends[(thread + index) % chain_seeds]);
      }
    }
    return checksums;
  });
}

}  // namespace gpuvet::checks
