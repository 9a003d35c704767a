// Memory that remembers where each run of bytes came from, in place of the bytes. Buffers of a GiB then cost nothing,
// and a wrong sender, offset or size still shows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace gpuvet::simulation {

/// The bytes of some source, from an offset on.
struct Content {
  std::uint64_t source = 0, offset = 0;
  Content from(std::size_t bytes) const { return {source, offset + bytes}; }
  bool operator==(const Content&) const = default;
};

/// What no verifier expects.
constexpr Content garbage;

class Memory {
 public:
  void write(const void* address, std::size_t bytes, Content content);
  void copy(const void* to, const void* from, std::size_t bytes);
  /// How many of the bytes are not `expected`.
  std::size_t differing(const void* address, std::size_t bytes, Content expected);
  /// Garbage, unless all of the bytes are one run.
  Content read(const void* address, std::size_t bytes);

 private:
  using Runs = std::map<std::uintptr_t, Content>;
  Runs::iterator cut_at(std::uintptr_t address);
  /// Each run ends where the next starts.
  Runs runs_{{0, garbage}};
};

}  // namespace gpuvet::simulation
