// The kernel for unaligned transpositions that are too small to pay for a tile's tables, and for aligned ones of wide
// elements. A few warps move a square of 32 x 32 elements through shared memory: they load its rows along the input's
// fastest axis, and store its columns along the output's. Those two axes are the groups of walk.hpp.
#pragma once

#include "move.hpp"
#include "walk.hpp"

namespace axisflip::detail {

constexpr uint32_t square_side = warp_threads;
/// Each warp loads this many rows, and stores as many columns.
constexpr int32_t square_lines = 8;
constexpr uint32_t square_threads = square_side / square_lines * warp_threads;

/// For a whole block. Each element has a bank of its own, and the rows are padded so that a column has too.
constexpr uint32_t square_shared_bytes(const Walk& walk, int64_t element_bytes) {
  const uint32_t slots = walk.threads / square_threads * square_side * (square_side + 1);
  return slots * static_cast<uint32_t>(element_bytes < 4 ? 4 : element_bytes);
}

template <class Operation>
class Square {
  using Element = typename Operation::Element;
  using Output = typename Operation::Output;
  using Slot = std::conditional_t<(sizeof(Element) < 4), uint32_t, Element>;
  static constexpr uint32_t pitch = square_side + 1;

 public:
  AXISFLIP_INLINE Square(const DirectKernel& kernel, const char* input, char* output, char* shared, uint32_t block,
                         uint32_t thread)
      : kernel_(kernel) {
    const Walk& walk = kernel.walk;
    const uint32_t lane = thread % warp_threads;
    const uint32_t line = thread % square_threads / warp_threads * square_lines;
    const uint32_t number = block * (walk.threads / square_threads) + thread / square_threads;
    uint32_t rest = number;
    const uint32_t rows = walk.size.across - walk.first_blocks.take(rest) * square_side;
    const uint32_t columns = walk.size.down - walk.second_blocks.take(rest) * square_side;
    const bool exists = number < kernel.squares;
    loads_ = exists && lane < columns ? static_cast<int32_t>(rows - line) : 0;
    stores_ = exists && lane < rows ? static_cast<int32_t>(columns - line) : 0;

    const Offsets corner = kernel.axes.at(number);
    from_ = corner.in + line * kernel.step.in + lane * kernel.lane_step.in;
    to_ = corner.out + line * kernel.step.out + lane * kernel.lane_step.out;
    input_ = reinterpret_cast<const Element*>(input);
    output_ = reinterpret_cast<Output*>(output);
    Slot* slots = reinterpret_cast<Slot*>(shared) + thread / square_threads * square_side * pitch;
    row_slots_ = slots + line * pitch + lane;
    column_slots_ = slots + lane * pitch + line;
  }

  /// Before the barrier.
  AXISFLIP_INLINE void load(const Operation& operation) {
    Slot loaded[square_lines]{};
    AXISFLIP_UNROLL(square_lines)
    for (int32_t line = 0; line < square_lines; ++line) {
      if (line < loads_)
        loaded[line] = load_hinted<Element>(at_offset(input_, from_ + line * kernel_.step.in), kernel_.hint);
    }
    AXISFLIP_UNROLL(square_lines)
    for (int32_t line = 0; line < square_lines; ++line) {
      if (line < stores_) outputs_[line].fetch(operation, target(line));
    }
    AXISFLIP_UNROLL(square_lines)
    for (int32_t line = 0; line < square_lines; ++line) row_slots_[line * pitch] = loaded[line];
  }

  AXISFLIP_INLINE void store(const Operation& operation) const {
    const auto& ready = operation.ready();
    if constexpr (converts_anywhere<Operation>) {
      AXISFLIP_UNROLL((is_brief<Operation> ? square_lines / word_lines : 1))
      for (int32_t first = 0; first < square_lines; first += word_lines) convert_together(ready, first);
    } else {
      AXISFLIP_UNROLL((is_brief<Operation> ? square_lines : 1))
      for (int32_t line = 0; line < square_lines; ++line) {
        const Pack<Element, 1> element{{static_cast<Element>(column_slots_[line])}};
        if (line < stores_) ready.store(target(line), element);
      }
    }
  }

 private:
  /// A word converts in fewer instructions than its elements do one by one, so several lines make one.
  static constexpr int32_t word_lines = 4;

  AXISFLIP_INLINE void convert_together(const Operation& ready, int32_t first) const {
    using Converted = Pack<Output, word_lines>;
    Pack<Element, word_lines> word;
    for (int32_t line = 0; line < word_lines; ++line)
      word.values[line] = static_cast<Element>(column_slots_[first + line]);
    const auto read_old = [&] {
      Converted old{};
      for (int32_t line = 0; line < word_lines; ++line) {
        if constexpr (holds_overwritten<Operation>) {
          old.values[line] = bits_as<Output>(outputs_[first + line].old);
        } else if (first + line < stores_) {
          old.values[line] = *target(first + line);
        }
      }
      return old;
    };
    alignas(Converted) char bytes[sizeof(Converted)];
    ready.store_over(bytes, word, read_old);
    const auto converted = bits_as<Converted>(bytes);
    for (int32_t line = 0; line < word_lines; ++line) {
      if (first + line < stores_) *target(first + line) = converted.values[line];
    }
  }

  AXISFLIP_INLINE Output* target(int32_t line) const { return at_offset(output_, to_ + line * kernel_.step.out); }

  const DirectKernel& kernel_;
  const Element* input_;
  Output* output_;
  /// Where this thread's first load and first store are, and how many of each the tensor has room for.
  uint32_t from_, to_;
  int32_t loads_, stores_;
  Slot *row_slots_, *column_slots_;
  Overwritten<Operation, 1> outputs_[square_lines]{};
};

}  // namespace axisflip::detail
