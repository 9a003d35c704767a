// One thread's walk over tiles, and over each tile's strips.
#pragma once

#include <memory>

#include "host/kernels.hpp"

namespace axisflip::detail::host {

struct Job {
  const Tiling& tiling;
  const Kernels& kernels;
  Scaling scaling;
  const char* input;
  char* output;
};

class Mover {
 public:
  explicit Mover(const Job& job);

  /// Tiles `first` to `last`, less the last. It allocates nothing.
  void move(int64_t first, int64_t last);

 private:
  void move_tile(const Strip& tile, const char* next_input);
  void write(const Strip& strip, Lookahead& ahead);
  void write_converted(const Strip& strip, Lookahead& ahead);

  const Job& job_;
  bool converts_;
  /// One for each stream's tail, then the buffer.
  std::unique_ptr<Line[]> lines_;
  /// A second buffer, for a conversion that is streamed.
  std::unique_ptr<Line[]> converted_;
  std::vector<Tail> tails_;
};

}  // namespace axisflip::detail::host
