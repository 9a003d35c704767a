// The usual way to store a tile: each thread gathers the elements of an output word from shared memory one by one.
#pragma once

#include "tile_memory.hpp"

namespace axisflip::detail {

template <class Operation>
class TileGather : TileMemory {
  using Element = typename Operation::Element;
  static constexpr int size = sizeof(Element), output_size = sizeof(typename Operation::Output);
  static constexpr int per_word = word_elements(size, output_size);
  static constexpr bool bytes_only = size == 1 && output_size == 1;

 public:
  AXISFLIP_INLINE explicit TileGather(const TileMemory& memory) : TileMemory(memory) {}

  /// Stores the words that lie wholly inside their rows.
  AXISFLIP_INLINE void store_whole_words(const Operation& operation) const {
    // Narrow elements are short of instructions, so the loop is compiled without what a tile does not need.
    // A conversion does without the rotation, which changes no result.
    constexpr bool rotates = is_move<Operation> && size == 1;
    const bool tabled = kernel.table_columns != 0;
    if constexpr (!is_brief<Operation>) {
      store_words<true, false>(operation, tabled);
    } else if (rotates && kernel.byte_order.rotation != 0) {
      tabled ? store_words<false, rotates>(operation, true) : store_words<false, rotates>(operation, false);
    } else if (size <= 2 && kernel.swizzle_shift == no_swizzle) {
      tabled ? store_words<false, false>(operation, true) : store_words<false, false>(operation, false);
    } else {
      tabled ? store_words<true, false>(operation, true) : store_words<true, false>(operation, false);
    }
  }

  /// Stores the elements of each row's first and last word, where those are partial. A pass of their own keeps warps
  /// together.
  AXISFLIP_INLINE void store_row_ends(const Operation& operation) const {
    if (!kernel.ragged || (kernel.cut && place().row_continues && bytes_after_tile() >= sector_bytes)) return;
    const uint32_t items = kernel.output_rows.volume * per_word;
    AXISFLIP_UNROLL(1)
    for (uint32_t item = thread; item < items; item += kernel.threads) {
      const OutputRow row = output_rows()[item / per_word];
      const auto begin = static_cast<int32_t>((row.range & 0xffffU) / output_size);
      const auto end = static_cast<int32_t>((row.range >> 16U) / output_size);
      if (((begin | end) & (per_word - 1)) == 0) continue;
      const auto store_one = [&](int32_t at) {
        if (at < begin || at >= end) return;
        const uint32_t address = swizzled(address_of(row, at, kernel.table_columns != 0), kernel.swizzle_shift);
        operation.store(row.global + at * output_size, Pack<Element, 1>{{element_at(address)}});
      };
      const int32_t head = begin & -per_word;
      const int32_t tail = end & -per_word;
      if (head < begin) store_one(head + item % per_word);
      if (tail >= begin) store_one(tail + item % per_word);
    }
  }

 private:
  AXISFLIP_INLINE Element element_at(uint32_t address) const {
    return *reinterpret_cast<const Element*>(shared + address);
  }

  AXISFLIP_INLINE int32_t bytes_after_tile() const {
    return (place().row_left - place().row_owned) * static_cast<int32_t>(kernel.columns.volume) * output_size;
  }

  /// Where one element of a row lies in shared memory, before the swizzle.
  AXISFLIP_INLINE uint32_t address_of(const OutputRow& row, uint32_t column, bool tabled) const {
    if (!tabled) return row.source + column * kernel.row_axis_shared;
    return (row.source & 0xffffU) + reinterpret_cast<const uint16_t*>(shared + (row.source >> 16U))[column];
  }

  /// The column table's entries for a word. Rows that start alike in a sector use the same, and reading them again
  /// would take a quarter of shared memory's time.
  struct Entries {
    uint32_t address = 0;
    Pack<uint32_t, (per_word + 1) / 2> pairs;
  };

  /// Addresses have 16 bits, so the arithmetic takes two in each register.
  template <bool Swizzled, bool Rotated>
  AXISFLIP_INLINE Pack<Element, per_word> gather_word(const OutputRow& row, uint32_t column, bool tabled,
                                                      Entries& recent) const {
    Pack<Element, per_word> word;
    if (per_word == 1 || (!tabled && !Swizzled && !Rotated)) {
      for (int index = 0; index < per_word; ++index) {
        const uint32_t address = address_of(row, column + index, tabled);
        word.values[index] = element_at(Swizzled ? swizzled(address, kernel.swizzle_shift) : address);
      }
    } else if constexpr (per_word > 1) {
      constexpr uint32_t both = 0x10001;
      const uint32_t stride = kernel.row_axis_shared;
      const uint32_t first = Rotated ? kernel.byte_order.first_byte(thread) : 0;
      if (const uint32_t entries = (row.source >> 16U) + 2 * column;
          tabled && (!is_move<Operation> || size > 1 || entries != recent.address)) {
        recent = {entries, bits_at<decltype(recent.pairs)>(shared + entries)};
        if constexpr (Rotated) recent.pairs = rotated_bytes(recent.pairs, 2 * first);
      }
      const auto& pairs = recent.pairs;
      for (int index = 0; index < per_word / 2; ++index) {
        const uint32_t start = row.source & 0xffffU;
        uint32_t pair =
            tabled ? pairs.values[index] + (Swizzled ? start * both : 0)
                   : (row.source + column * stride) * both + stride * ((2 * index * both + 0x10000) ^ first * both);
        if (Swizzled) pair ^= (pair >> kernel.swizzle_shift) & kernel.pair_swizzle;
        const char* base = shared + (Swizzled || !tabled ? 0 : start);
        for (int half = 0; half < 2; ++half)
          word.values[2 * index + half] = in_shared<Element>(base, add_half(shared_address(base), pair, half));
      }
    }
    return word;
  }

  template <bool Swizzled, bool Rotated>
  AXISFLIP_INLINE void store_words(const Operation& operation, bool tabled) const {
    constexpr uint32_t word_bytes = per_word * output_size;
    const auto start = sweep_start(kernel.stores, thread, word_bytes, bytes_only ? kernel.byte_order.row_shift : 0);
    Entries recent;
    const auto word_at = [&](const OutputRow& row, uint32_t offset) {
      return gather_word<Swizzled, Rotated>(row, offset / output_size, tabled, recent);
    };
    if constexpr (holds_overwritten<Operation>) {
      accumulate_words(operation, start, word_at);
    } else {
      sweep_rows(
          kernel.stores, start, output_rows(), kernel.output_rows.volume, [&](const OutputRow& row, uint32_t offset) {
            if (!holds_word(row, offset, word_bytes)) return;
            const auto word = word_at(row, offset);
            if constexpr (Rotated) {
              Move<uint32_t>().store(row.global + offset, rotated_bytes(word, kernel.byte_order.first_byte(thread)));
            } else {
              operation.store(row.global + offset, word);
            }
          });
    }
  }

  /// A thread reads the output of several rows at once, because it would otherwise wait for memory in each.
  template <class WordAt>
  AXISFLIP_INLINE void accumulate_words(const Operation& operation, SweepStart start, WordAt word_at) const {
    constexpr uint32_t word_bytes = per_word * output_size, batch = 4;
    const Sweep& sweep = kernel.stores;
    if (start.row >= sweep.rows) return;
    AXISFLIP_UNROLL(1)
    for (uint32_t offset = start.offset; offset < sweep.row_bytes; offset += sweep.bytes.value) {
      AXISFLIP_UNROLL(1)
      for (uint32_t first = start.row; first < kernel.output_rows.volume; first += batch * sweep.rows) {
        Overwritten<Operation, per_word> outputs[batch];
        const auto each_word = [&](auto use) {
          AXISFLIP_UNROLL(batch)
          for (uint32_t turn = 0; turn < batch; ++turn) {
            const uint32_t number = first + turn * sweep.rows;
            if (number >= kernel.output_rows.volume) break;
            const OutputRow row = read_entry(output_rows() + number);
            if (holds_word(row, offset, word_bytes)) use(outputs[turn], row);
          }
        };
        each_word([&](auto& old, const OutputRow& row) { old.fetch(operation, row.global + offset); });
        each_word(
            [&](auto& old, const OutputRow& row) { old.store(operation, row.global + offset, word_at(row, offset)); });
      }
    }
  }
};

}  // namespace axisflip::detail
