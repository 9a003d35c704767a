// The tile kernel, split at its barriers. tile.hpp has the picture.
#pragma once

#include <type_traits>

#include "move.hpp"
#include "tile.hpp"

namespace axisflip::detail {

AXISFLIP_INLINE TilePlace locate_tile(const TileKernel& kernel, uint32_t block, const char* input, char* output) {
  TilePlace place{input, output, 0, {}, kernel.row_axis_extent, kernel.row_axis_extent, false, 0, 0, 0};
  AXISFLIP_UNROLL(2)
  for (int index = 0; index < 2; ++index) {
    const auto& axis = kernel.splits[index];
    const int64_t first = int64_t{axis.tiles.take(block)} * axis.step;
    const auto left = static_cast<int32_t>(smaller<int64_t>(axis.extent - first, 2 * axis.tile));
    const int32_t back = axis.tile - smaller(left, axis.tile);
    place.input += (first - back) * axis.in;
    place.output += first * axis.out;
    if (index != kernel.row_axis_split || kernel.merged_output.rank == 0) place.shared += back * axis.shared;
    if (kernel.split_row[index] == 0) place.input_first = static_cast<uint32_t>(first);
    place.owned[index] = smaller(left, axis.step);
    if (index != kernel.row_axis_split) continue;
    place.row_owned = place.owned[index];
    place.row_left = left;
    place.row_continues = first > 0;
    place.row_loaded = static_cast<uint32_t>(first - back);
    place.row_back = back;
  }
  AXISFLIP_UNROLL(1)
  for (int index = 0; index < kernel.outer_rank; ++index) {
    const auto& axis = kernel.outer[index];
    const uint32_t digit = axis.extent.take(block);
    place.input += digit * axis.in;
    place.output += digit * axis.out;
  }
  if (kernel.merged_output.rank == 0) place.shared += low_bits(place.input, chunk_bytes);
  return place;
}

template <class Operation>
class TilePhases {
  using Element = typename Operation::Element;
  static constexpr int size = sizeof(Element);
  static constexpr int per_word = word_elements(size);

 public:
  AXISFLIP_INLINE TilePhases(const TileKernel& kernel, char* shared, uint32_t thread)
      : kernel_(kernel), shared_(shared), thread_(thread) {}

  /// Before the first barrier. One thread locates the tile, and one of another warp the tile ahead.
  AXISFLIP_INLINE void locate(uint32_t block, const char* input, char* output) const {
    const auto& pace = kernel_.pace;
    const uint32_t step = thread_ / 32;
    if (thread_ == 0 || (thread_ == 32 && looks_ahead(block)))
      place(step) = locate_tile(kernel_, block + step * pace.ahead, input, output);
    if (thread_ == 0 && block < pace.wave && block > pace.first_waiting)
      pause((block - pace.first_waiting) * pace.cycles_apart);
  }

  /// Before the second barrier. Returns whether this thread met a row that must be loaded exactly.
  AXISFLIP_INLINE bool list_input_rows(const char* input) const {
    const auto& rows = kernel_.input_rows;
    bool exact = false;
    AXISFLIP_UNROLL(1)
    for (uint32_t row = thread_; row < rows.volume; row += kernel_.threads) {
      const char* global = place().input + global_offset(kernel_.merged_output, place().row_loaded + row);
      uint32_t shared = low_bits(global, chunk_bytes);
      uint32_t rest = row;
      AXISFLIP_UNROLL(1)
      for (int index = 0; index < rows.rank; ++index) {
        const uint32_t digit = rows.axes[index].extent.take(rest);
        global += digit * rows.axes[index].global;
        shared += digit * rows.axes[index].shared;
      }
      const uint32_t lead = shared % chunk_bytes;
      const uint32_t end = lead + kernel_.run_bytes;
      const bool safe =
          (lead | end) % chunk_bytes == 0 || (kernel_.dense_input && global - input >= kernel_.input_begin + lead &&
                                              global - input + kernel_.run_bytes + chunk_bytes <= kernel_.input_end);
      input_rows()[row] = {global - lead, static_cast<uint16_t>(shared - lead), static_cast<uint16_t>(lead),
                           safe ? end : 0};
      exact |= !safe;
    }
    return exact;
  }

  /// Before the third barrier. `any_exact` is whether any thread met such a row. The output's tables are made while the
  /// loads are in flight.
  AXISFLIP_INLINE void load(uint32_t block, const char* input, bool any_exact) const {
    load_rows([&](const InputRow& row, uint32_t offset) {
      if (offset < row.safe_end) fetch_chunk(data(row.shared + offset), row.global + offset);
    });
    if (any_exact) {
      load_rows([&](const InputRow& row, uint32_t offset) {
        if (row.safe_end == 0) load_exactly(row, offset);
      });
    }
    if (looks_ahead(block)) prefetch_rows(input);
    list_output_rows(place());
    list_columns();
    await_chunks();
  }

  /// After the third barrier.
  AXISFLIP_INLINE void store(const Operation& operation) const {
    // Narrow elements are short of instructions, so the loop is compiled without what a tile does not need.
    // A conversion does without the rotation, which changes no result.
    const bool tabled = kernel_.table_columns != 0;
    if constexpr (!std::is_same_v<Operation, Move<Element>>) {
      store_words<true, false>(operation, tabled);
    } else if (size == 1 && kernel_.byte_order.rotation != 0) {
      tabled ? store_words<false, size == 1>(operation, true) : store_words<false, size == 1>(operation, false);
    } else if (size <= 2 && kernel_.swizzle_shift == no_swizzle) {
      tabled ? store_words<false, false>(operation, true) : store_words<false, false>(operation, false);
    } else {
      tabled ? store_words<true, false>(operation, true) : store_words<true, false>(operation, false);
    }
    if constexpr (per_word > 1) {
      if (kernel_.ragged && !(kernel_.cut && place().row_continues && bytes_after_tile() >= sector_bytes))
        store_row_ends(operation);
    }
  }

 private:
  AXISFLIP_INLINE InputRow* input_rows() const { return reinterpret_cast<InputRow*>(shared_ + kernel_.input_rows_at); }
  AXISFLIP_INLINE OutputRow* output_rows() const {
    return reinterpret_cast<OutputRow*>(shared_ + kernel_.output_rows_at);
  }
  AXISFLIP_INLINE TilePlace& place(uint32_t step = 0) const {
    return *(reinterpret_cast<TilePlace*>(output_rows()) - 1 - step);
  }
  AXISFLIP_INLINE uint16_t* columns() const { return reinterpret_cast<uint16_t*>(shared_ + kernel_.columns_at); }
  AXISFLIP_INLINE char* data(uint32_t address) const { return shared_ + swizzled(address, kernel_.swizzle_shift); }

  AXISFLIP_INLINE Element element_at(uint32_t place) const {
    return *reinterpret_cast<const Element*>(shared_ + place);
  }

  /// Calls `visit` with each row that is this thread's, and with its offset in the row.
  template <class Row, class Visit>
  AXISFLIP_INLINE void sweep_rows(const Sweep& sweep, SweepStart start, const Row* rows, uint32_t count,
                                  Visit visit) const {
    if (start.row >= smaller(sweep.rows, count)) return;
    AXISFLIP_UNROLL(1)
    for (uint32_t offset = start.offset; offset < sweep.row_bytes; offset += sweep.bytes.value)
      each_entry(rows + start.row, rows + count, sweep.rows, [&](const Row& row) { visit(row, offset); });
  }

  AXISFLIP_INLINE int32_t bytes_after_tile() const {
    return (place().row_left - place().row_owned) * static_cast<int32_t>(kernel_.columns.volume) * size;
  }

  template <class Load>
  AXISFLIP_INLINE void load_rows(Load load_chunk) const {
    const auto start = sweep_start(kernel_.loads, thread_, chunk_bytes, 0);
    sweep_rows(kernel_.loads, start, input_rows(), kernel_.input_rows.volume, load_chunk);
  }

  AXISFLIP_INLINE bool looks_ahead(uint32_t block) const {
    return can_prefetch && kernel_.pace.ahead != 0 && block + kernel_.pace.ahead < kernel_.blocks;
  }

  AXISFLIP_INLINE void prefetch_rows(const char* input) const {
    const auto& rows = kernel_.input_rows;
    AXISFLIP_UNROLL(1)
    for (uint32_t row = kernel_.threads - 1 - thread_; row < rows.volume; row += kernel_.threads) {
      const char* start =
          place(1).input + global_offset(kernel_.merged_output, place(1).row_loaded + row) + global_offset(rows, row);
      const uint32_t lead = low_bits(start, dram_block_bytes);
      const uint32_t bytes = (lead + kernel_.run_bytes + dram_block_bytes - 1) & ~(dram_block_bytes - 1U);
      const int64_t first = start - input - lead;
      if (first >= kernel_.input_begin && first + bytes <= kernel_.input_end) prefetch(input + first, bytes);
    }
  }

  /// Reads nothing outside the row: for those at the input's two ends, and all of an input with gaps.
  AXISFLIP_INLINE void load_exactly(const InputRow& row, uint32_t offset) const {
    const uint32_t end = row.lead + kernel_.run_bytes;
    const char* from = row.global + offset;
    char* to = data(row.shared + offset);
    if (offset >= row.lead && offset + chunk_bytes <= end) return fetch_chunk(to, from);
    AXISFLIP_UNROLL(1)
    for (uint32_t at = offset < row.lead ? row.lead : 0; at < chunk_bytes && offset + at < end; at += size) {
      *reinterpret_cast<Element*>(to + at) = *reinterpret_cast<const Element*>(from + at);
    }
  }

  /// The elements from `address` to the next cut.
  AXISFLIP_INLINE int32_t to_next_cut(const char* address) const {
    if (!kernel_.cut) return 0;
    return static_cast<int32_t>(((0U - low_bits(address, sector_bytes)) & (sector_bytes - 1U)) / size);
  }

  AXISFLIP_INLINE void list_output_rows(const TilePlace& place) const {
    const auto& rows = kernel_.output_rows;
    const auto inner = static_cast<int32_t>(kernel_.columns.volume);
    AXISFLIP_UNROLL(1)
    for (uint32_t row = thread_; row < rows.volume; row += kernel_.threads) {
      char* global = place.output;
      uint32_t shared = place.shared;
      uint32_t rest = size == 1 ? kernel_.byte_order.row_at(row, rows.volume) : row;
      bool owned = true;
      AXISFLIP_UNROLL(1)
      for (int index = 0; index < rows.rank; ++index) {
        const auto digit = static_cast<int32_t>(rows.axes[index].extent.take(rest));
        global += digit * rows.axes[index].global;
        shared += digit * rows.axes[index].shared;
        global += global_offset(kernel_.merged_input, place.input_first + digit);
        if (index == kernel_.split_row[0]) owned &= digit < place.owned[0];
        if (index == kernel_.split_row[1]) owned &= digit < place.owned[1];
      }
      // What is left of the row's number counts along the row axis.
      const auto first = static_cast<int32_t>(rest) * kernel_.row_length;
      global += first * kernel_.row_axis_out;
      shared += first * kernel_.row_axis_shared;

      const int32_t length = smaller(kernel_.row_length, place.row_owned - first) * inner;
      const int32_t begin = first > 0 || place.row_continues ? to_next_cut(global) : 0;
      const int32_t end = smaller(length + to_next_cut(global + length * size), (place.row_left - first) * inner);
      const auto lead = static_cast<int32_t>(low_bits(global + begin * size, sector_bytes) / size);
      // The table's copy c holds column j at place j + per_word - c, so that every word's entries are aligned.
      const int32_t column = begin - lead;
      const int32_t copy = column & (per_word - 1);
      const int32_t count = owned && length > 0 && end > begin ? end - begin : 0;
      const uint32_t entry = kernel_.columns_at + 2 * (copy * (kernel_.table_columns - 1) + column + per_word);
      output_rows()[row] = {
          global + column * size,
          kernel_.table_columns == 0 ? shared + column * kernel_.row_axis_shared : (shared & 0xffffU) | entry << 16U,
          static_cast<uint32_t>(lead * size | (lead + count) * size << 16)};
    }
  }

  AXISFLIP_INLINE uint32_t column_offset(uint32_t column) const {
    if (kernel_.merged_output.rank == 0) return shared_offset(kernel_.columns, column, kernel_.row_axis_shared);
    const InputRow row = input_rows()[smaller(place().row_back + column, kernel_.input_rows.volume - 1)];
    return row.shared + row.lead;
  }

  AXISFLIP_INLINE void list_columns() const {
    // The last threads take these, as the first have the rows.
    AXISFLIP_UNROLL(1)
    for (uint32_t column = kernel_.threads - 1 - thread_;
         column + per_word < static_cast<uint32_t>(kernel_.table_columns); column += kernel_.threads) {
      const uint32_t shared = column_offset(column);
      uint16_t* entry = columns() + column + per_word;
      *entry = static_cast<uint16_t>(shared);
      if (!kernel_.ragged) continue;
      for (int copy = 1; copy < per_word; ++copy)
        entry[copy * (kernel_.table_columns - 1)] = static_cast<uint16_t>(shared);
    }
  }

  /// Where one element of a row lies in shared memory, before the swizzle.
  AXISFLIP_INLINE uint32_t address_of(const OutputRow& row, uint32_t column, bool tabled) const {
    if (!tabled) return row.source + column * kernel_.row_axis_shared;
    return (row.source & 0xffffU) + reinterpret_cast<const uint16_t*>(shared_ + (row.source >> 16U))[column];
  }

  /// Addresses have 16 bits, so the arithmetic takes two in each register.
  template <bool Swizzled, bool Rotated>
  AXISFLIP_INLINE Pack<Element, per_word> gather_word(const OutputRow& row, uint32_t column, bool tabled) const {
    Pack<Element, per_word> word;
    if (per_word == 1 || (!tabled && !Swizzled && !Rotated)) {
      for (int index = 0; index < per_word; ++index) {
        const uint32_t address = address_of(row, column + index, tabled);
        word.values[index] = element_at(Swizzled ? swizzled(address, kernel_.swizzle_shift) : address);
      }
    } else if constexpr (per_word > 1) {
      constexpr uint32_t both = 0x10001;
      const uint32_t stride = kernel_.row_axis_shared;
      Pack<uint32_t, per_word / 2> pairs;
      if (tabled) pairs = bits_at<decltype(pairs)>(shared_ + (row.source >> 16U) + 2 * column);
      const uint32_t first = Rotated ? kernel_.byte_order.first_byte(thread_) : 0;
      if constexpr (Rotated) {
        if (tabled) pairs = rotated_bytes(pairs, 2 * first);
      }
      for (int index = 0; index < per_word / 2; ++index) {
        const uint32_t start = row.source & 0xffffU;
        uint32_t pair =
            tabled ? pairs.values[index] + (Swizzled ? start * both : 0)
                   : (row.source + column * stride) * both + stride * ((2 * index * both + 0x10000) ^ first * both);
        if (Swizzled) pair ^= (pair >> kernel_.swizzle_shift) & kernel_.pair_swizzle;
        for (int half = 0; half < 2; ++half)
          word.values[2 * index + half] = at_half<Element>(shared_ + (Swizzled || !tabled ? 0 : start), pair, half);
      }
    }
    return word;
  }

  template <bool Swizzled, bool Rotated>
  AXISFLIP_INLINE void store_words(const Operation& operation, bool tabled) const {
    constexpr uint32_t word_bytes = per_word * size, signs = 0x80008000;
    const auto start = sweep_start(kernel_.stores, thread_, word_bytes, size == 1 ? kernel_.byte_order.row_shift : 0);
    sweep_rows(
        kernel_.stores, start, output_rows(), kernel_.output_rows.volume, [&](const OutputRow& row, uint32_t offset) {
          // One subtraction tells whether the word starts at or after the row's beginning, and whether it ends
          // in the row.
          const uint32_t bounds = (offset | 0x8000U) + ((offset + word_bytes - 1) << 16U);
          if (((bounds - row.range) & signs) != signs) return;
          const auto word = gather_word<Swizzled, Rotated>(row, offset / size, tabled);
          if constexpr (Rotated) {
            Move<uint32_t>().store(row.global + offset, rotated_bytes(word, kernel_.byte_order.first_byte(thread_)));
          } else {
            operation.store(row.global + offset, word);
          }
        });
  }

  /// The elements of each row's first and last word, where those are partial. A pass of their own keeps warps together.
  AXISFLIP_INLINE void store_row_ends(const Operation& operation) const {
    const uint32_t items = kernel_.output_rows.volume * per_word;
    AXISFLIP_UNROLL(1)
    for (uint32_t item = thread_; item < items; item += kernel_.threads) {
      const OutputRow row = output_rows()[item / per_word];
      const auto begin = static_cast<int32_t>((row.range & 0xffffU) / size);
      const auto end = static_cast<int32_t>((row.range >> 16U) / size);
      if (((begin | end) & (per_word - 1)) == 0) continue;
      const auto store_one = [&](int32_t at) {
        if (at < begin || at >= end) return;
        const uint32_t address = swizzled(address_of(row, at, kernel_.table_columns != 0), kernel_.swizzle_shift);
        operation.store(row.global + at * size, Pack<Element, 1>{{element_at(address)}});
      };
      const int32_t head = begin & -per_word;
      const int32_t tail = end & -per_word;
      if (head < begin) store_one(head + item % per_word);
      if (tail >= begin) store_one(tail + item % per_word);
    }
  }

  const TileKernel& kernel_;
  char* shared_;
  uint32_t thread_;
};

}  // namespace axisflip::detail
