// The direct kernel for aligned transpositions. A thread loads a few short rows of the input, which make its patch, and
// stores their columns. So it waits for memory once, and every access is a whole vector.
#pragma once

#include "move.hpp"
#include "walk.hpp"

namespace axisflip::detail {

AXISFLIP_INLINE constexpr int patch_columns(int64_t input_bytes, int64_t output_bytes) {
  return input_bytes == 1 && output_bytes > 1 ? 8 : static_cast<int>(16 / input_bytes);
}

AXISFLIP_INLINE constexpr int patch_rows(int64_t output_bytes) {
  return output_bytes == 1 ? 8 : static_cast<int>(16 / output_bytes);
}

template <class Operation>
class Patch {
  using Element = typename Operation::Element;
  using Output = typename Operation::Output;
  static constexpr int size = sizeof(Element), rows = patch_rows(sizeof(Output)),
                       columns = patch_columns(size, sizeof(Output));
  // Rows are held as whole registers, or the compiler would give each narrow element one.
  using Register = std::conditional_t<size == 8, uint64_t, uint32_t>;
  static constexpr int per_register = sizeof(Register) / size;
  static constexpr int registers = columns / per_register;
  using Row = Pack<Register, registers>;

 public:
  AXISFLIP_INLINE Patch(const DirectKernel& kernel, const char* input, char* output)
      : kernel_(kernel), input_(reinterpret_cast<const Element*>(input)), output_(reinterpret_cast<Output*>(output)) {}

  AXISFLIP_INLINE void run(uint32_t block, uint32_t thread, const Operation& operation) const {
    const auto [spot, number] = thread_start(kernel_.walk, block, thread, 1);
    if (!is_within(spot, kernel_.walk.size)) return await_earlier_kernel();
    const Offsets at = kernel_.axes.at(number);
    await_earlier_kernel();

    Row loaded[rows];
    const Element* source = at_offset(input_, at.in);
    AXISFLIP_UNROLL(rows)
    for (int row = 0; row < rows; ++row) {
      if (row > 0) source = at_offset(source, kernel_.step.in);
      loaded[row] = load_hinted<Row>(source, kernel_.hint);
    }
    const auto target = [&](int column) { return at_offset(output_, at.out + column * kernel_.step.out); };
    Overwritten<Operation, rows> outputs[columns];
    AXISFLIP_UNROLL(columns)
    for (int column = 0; column < columns; ++column) outputs[column].fetch(operation, target(column));
    const auto& ready = operation.ready();
    // With much code the loop stays rolled, and each row's registers move up to the front.
    AXISFLIP_UNROLL((is_brief<Operation> ? registers : 1))
    for (int first = 0; first < columns; first += per_register) {
      AXISFLIP_UNROLL((is_brief<Operation> ? per_register : 1))
      for (int part = 0; part < per_register; ++part)
        outputs[first + part].store(ready, target(first + part), column_of(loaded, part));
      for (int row = 0; row < rows; ++row) {
        for (int later = 1; later < registers; ++later) loaded[row].values[later - 1] = loaded[row].values[later];
      }
    }
  }

 private:
  /// One of the columns in the rows' first registers.
  AXISFLIP_INLINE static Pack<Element, rows> column_of(const Row (&loaded)[rows], int part) {
    if constexpr (is_move<Operation> && size <= 2) {
      // The compiler would shift each element before it packs it.
      const uint32_t halves = part * size < 2 ? 0x5410 : 0x7632;
      const auto pair = [&](int row) {
        return permute_bytes(loaded[row].values[0], loaded[row + 1].values[0], halves);
      };
      Pack<uint32_t, rows / per_register> packed;
      for (int index = 0; index < rows / per_register; ++index) {
        packed.values[index] =
            size == 2 ? pair(2 * index)
                      : permute_bytes(pair(4 * index), pair(4 * index + 2), part % 2 == 0 ? 0x6420 : 0x7531);
      }
      return bits_as<Pack<Element, rows>>(packed);
    } else {
      Pack<Element, rows> word;
      for (int row = 0; row < rows; ++row)
        word.values[row] = static_cast<Element>(loaded[row].values[0] >> (part * 8 * size));
      return word;
    }
  }

  const DirectKernel& kernel_;
  const Element* input_;
  Output* output_;
};

}  // namespace axisflip::detail
