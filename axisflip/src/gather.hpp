// The direct kernel that takes any strides. A thread gathers each of its words an element at a time, and the
// L1 cache joins the loads of neighbours. It serves small tensors, broadcasts, and views with no long
// contiguous axis.
#pragma once

#include "move.hpp"
#include "walk.hpp"

namespace axisflip::detail {

/// The elements of a word, where the output allows words.
AXISFLIP_INLINE constexpr int gather_width(int64_t input_bytes, int64_t output_bytes) {
  if (input_bytes > 4 || output_bytes > 4) return 1;
  return input_bytes == 1 && output_bytes == 1 ? 8 : 4;
}

/// The elements of a vector, which has 16 bytes on the wider side.
AXISFLIP_INLINE constexpr int vector_width(int64_t input_bytes, int64_t output_bytes) {
  return static_cast<int>(16 / (input_bytes > output_bytes ? input_bytes : output_bytes));
}

/// A thread keeps all its words in registers, so that their loads are in flight together.
AXISFLIP_INLINE constexpr uint32_t most_turns(int width) { return width > 4 ? 2 : 4; }

/// A thread's word is `Width` units, each of which is one load of `Joined` elements. One of the two is 1.
template <int Width, class Operation, int Joined = 1>
class Gather {
  using Element = typename Operation::Element;
  using Word = Pack<Element, Width * Joined>;
  using Output = Pack<typename Operation::Output, Joined>;
  using Unit = InRegisters<Pack<Element, Joined>>;
  static constexpr uint32_t batch = most_turns(Width);

 public:
  AXISFLIP_INLINE Gather(const DirectKernel& kernel, const char* input, char* output)
      : kernel_(kernel), input_(reinterpret_cast<const Unit*>(input)), output_(reinterpret_cast<Output*>(output)) {}

  AXISFLIP_INLINE void run(uint32_t block, uint32_t thread, const Operation& operation) const {
    const Start start = thread_start(kernel_.walk, block, thread, Width);
    if (!is_within(start.spot, kernel_.slab)) return await_earlier_kernel();
    const Offsets at = kernel_.axes.at(start.number);
    // Only the last slab can be short.
    const uint32_t last = kernel_.turns - 1;
    uint32_t whole = last + (is_within(spot_at(start.spot, last, Width - 1), kernel_.walk.size) ? 1 : 0);
    uint32_t places[Width];
    for (int element = 0; element < Width; ++element) places[element] = at.in + element * kernel_.step.in;
    if (const Wraps& wraps = kernel_.wraps; Width > 1 && wraps.factor != 0) {
      const uint32_t index = wraps.row.remainder(start.number);
      const uint32_t scaled = (index - smaller(index, wraps.first)) * wraps.factor;
      for (int element = 1; element < Width; ++element)
        places[element] += ((scaled + element * wraps.factor) >> 8U) * wraps.jump;
      if (wraps.sheet.remainder(start.number) + Width > wraps.sheet.value) whole = 0;
    }
    await_earlier_kernel();
    if constexpr (Width > 1) {
      AXISFLIP_UNROLL(1)
      for (uint32_t turn = whole; turn < kernel_.turns; ++turn) move_broken_word(start, turn, operation);
    }
    if (kernel_.gapped_row.value != 0) [[unlikely]]
      prefetch_row_ends(start.number, at.out, whole);
    if (whole > 0) move_words(places, at.out, whole, operation);
  }

 private:
  AXISFLIP_INLINE Spot spot_at(Spot first, uint32_t turn, uint32_t element) const {
    return {first.across + turn * kernel_.turn_step.across + element, first.down + turn * kernel_.turn_step.down};
  }

  /// A thread's further words are usually at the same place in their rows as its first.
  AXISFLIP_INLINE void prefetch_row_ends(uint32_t number, uint32_t output_place, uint32_t words) const {
    const uint32_t index = kernel_.gapped_row.remainder(number);
    if (index > 0 && index + Width < kernel_.gapped_row.value) return;
    AXISFLIP_UNROLL(1)
    for (uint32_t word = 0; word < words; ++word)
      prefetch(at_offset(output_, output_place + word * kernel_.turn_strides.out));
  }

  AXISFLIP_INLINE void move_words(const uint32_t (&places)[Width], uint32_t output_place, uint32_t words,
                                  const Operation& operation) const {
    const Unit* sources[Width];
    for (int unit = 0; unit < Width; ++unit) sources[unit] = at_offset(input_, places[unit]);
    const auto target = [&](uint32_t turn) {
      return at_offset(output_, output_place + turn * kernel_.turn_strides.out);
    };
    Pack<Unit, Width> loaded[batch];
    Overwritten<Operation, Width * Joined> outputs[batch];
    AXISFLIP_UNROLL(batch)
    for (uint32_t word = 0; word < batch; ++word) {
      if (word > 0 && word >= words) break;
      for (int unit = 0; unit < Width; ++unit) {
        if (word > 0) sources[unit] = at_offset(sources[unit], kernel_.turn_strides.in);
        loaded[word].values[unit] = load_hinted<Unit>(sources[unit], kernel_.hint);
      }
      outputs[word].fetch(operation, target(word));
    }
    const auto& ready = operation.ready();
    // With much code the loop stays rolled, and the words move up to the front.
    AXISFLIP_UNROLL((is_brief<Operation> ? batch : 1))
    for (uint32_t word = 0; word < batch; ++word) {
      if (word > 0 && word >= words) return;
      outputs[word].store(ready, target(word), bits_as<Word>(loaded[0]));
      for (uint32_t later = 1; later < batch; ++later) loaded[later - 1] = loaded[later];
    }
  }

  /// For the few words that run past the end of axis 1 or of the tensor.
  AXISFLIP_INLINE void move_broken_word(const Start& start, uint32_t turn, const Operation& operation) const {
    const uint32_t first =
        start.number + turn * (kernel_.turn_step.down * kernel_.walk.size.across + kernel_.turn_step.across);
    AXISFLIP_UNROLL(1)
    for (int element = 0; element < Width && is_within(spot_at(start.spot, turn, element), kernel_.walk.size);
         ++element) {
      const Offsets at = kernel_.axes.at(first + element);
      operation.ready().store(at_offset(output_, at.out), bits_as<Pack<Element, 1>>(*at_offset(input_, at.in)));
    }
  }

  const DirectKernel& kernel_;
  const Unit* input_;
  Output* output_;
};

}  // namespace axisflip::detail
