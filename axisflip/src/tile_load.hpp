// The phases in which the tile kernel finds its tile, loads it, and makes its tables. tile.hpp has the picture.
#pragma once

#include "tile_memory.hpp"

namespace axisflip::detail {

AXISFLIP_INLINE TilePlace locate_tile(const TileKernel& kernel, uint32_t block, const char* input, char* output) {
  TilePlace place{input, output, 0, {}, kernel.row_axis_extent, kernel.row_axis_extent, false, 0, 0, 0, {}};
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
  if (kernel.merged_output.rank == 0) place.shared += low_bits(place.input, kernel.congruence);
  return place;
}

template <class Operation>
class TileLoad : TileMemory {
  using Element = typename Operation::Element;
  static constexpr int size = sizeof(Element), output_size = sizeof(typename Operation::Output);
  static constexpr int per_word = word_elements(size, output_size);
  static constexpr bool bytes_only = size == 1 && output_size == 1;

 public:
  AXISFLIP_INLINE explicit TileLoad(const TileMemory& memory) : TileMemory(memory) {}

  /// Before the first barrier. One thread locates the tile, and one of another warp the tile ahead.
  AXISFLIP_INLINE void locate(uint32_t block, const char* input, char* output) const {
    const auto& pace = kernel.pace;
    const uint32_t step = thread / warp_threads;
    if (thread == 0 || (thread == warp_threads && looks_ahead(block)))
      place(step) = locate_tile(kernel, block + step * pace.ahead, input, output);
    if (thread == 0 && loads_in_bulk()) place().copies.open(kernel.threads / warp_threads);
    if (thread == 0 && block < pace.wave && block > pace.first_waiting)
      pause((block - pace.first_waiting) * pace.cycles_apart);
  }

  /// Before the second barrier. Returns whether this thread met a row that must be loaded exactly.
  AXISFLIP_INLINE bool list_input_rows(const char* input) const {
    const auto& rows = kernel.input_rows;
    bool exact = false;
    AXISFLIP_UNROLL(1)
    for (uint32_t row = thread; row < rows.volume; row += kernel.threads) {
      const char* global = place().input + global_offset(kernel.merged_output, place().row_loaded + row);
      uint32_t at = low_bits(global, kernel.congruence) + skew_of(row, kernel.skew_shift);
      uint32_t rest = row;
      AXISFLIP_UNROLL(1)
      for (int index = 0; index < rows.rank; ++index) {
        const uint32_t digit = rows.axes[index].extent.take(rest);
        global += digit * rows.axes[index].global;
        at += digit * rows.axes[index].shared;
      }
      const uint32_t lead = at % chunk_bytes;
      const uint32_t end = lead + kernel.run_bytes;
      const bool safe =
          (lead | end) % chunk_bytes == 0 || (kernel.dense_input && global - input >= kernel.input_begin + lead &&
                                              global - input + kernel.run_bytes + chunk_bytes <= kernel.input_end);
      input_rows()[row] = {global - lead, static_cast<uint16_t>(at - lead), static_cast<uint16_t>(lead),
                           safe ? end : 0};
      exact |= !safe;
    }
    return exact;
  }

  /// Before the third barrier. `any_exact` is whether any thread met such a row. The output's tables are made while the
  /// loads are in flight.
  AXISFLIP_INLINE void load(uint32_t block, const char* input, bool any_exact, bool reads_output) const {
    if (loads_in_bulk()) {
      load_whole_rows();
    } else {
      load_rows([&](const InputRow& row, uint32_t offset) {
        if (offset < row.safe_end) fetch_chunk(data(row.shared + offset), row.global + offset, kernel.pace.hint);
      });
    }
    if (any_exact) {
      load_rows([&](const InputRow& row, uint32_t offset) {
        if (row.safe_end == 0) load_exactly(row, offset);
      });
    }
    if (looks_ahead(block)) prefetch_rows(input);
    list_output_rows(place(), reads_output);
    list_columns();
    await_chunks();
    if (loads_in_bulk() && thread < warp_threads) place().copies.await();
  }

 private:
  AXISFLIP_INLINE bool loads_in_bulk() const { return has_bulk_engine && kernel.bulk_rows != 0; }

  /// A warp issues its bulk copies one after the other, so every warp takes a share of the rows.
  AXISFLIP_INLINE void load_whole_rows() const {
    const uint32_t first = thread / warp_threads * kernel.bulk_rows;
    const uint32_t end = smaller(first + kernel.bulk_rows, kernel.input_rows.volume);
    uint32_t total = 0;
    AXISFLIP_UNROLL(1)
    for (uint32_t number = first + thread % warp_threads; number < end; number += warp_threads) {
      const InputRow row = input_rows()[number];
      const uint32_t bytes = (row.safe_end + chunk_bytes - 1) & ~(chunk_bytes - 1U);
      if (bytes != 0) place().copies.fetch(shared + row.shared, row.global, bytes, kernel.pace.hint);
      total += bytes;
    }
    place().copies.announce(thread, total);
  }

  template <class Load>
  AXISFLIP_INLINE void load_rows(Load load_chunk) const {
    const auto start = sweep_start(kernel.loads, thread, chunk_bytes, 0);
    sweep_rows(kernel.loads, start, input_rows(), kernel.input_rows.volume, load_chunk);
  }

  AXISFLIP_INLINE bool looks_ahead(uint32_t block) const {
    return has_bulk_engine && kernel.pace.ahead != 0 && block + kernel.pace.ahead < kernel.blocks;
  }

  AXISFLIP_INLINE void prefetch_rows(const char* input) const {
    const auto& rows = kernel.input_rows;
    AXISFLIP_UNROLL(1)
    for (uint32_t row = kernel.threads - 1 - thread; row < rows.volume; row += kernel.threads) {
      const char* start =
          place(1).input + global_offset(kernel.merged_output, place(1).row_loaded + row) + global_offset(rows, row);
      const uint32_t lead = low_bits(start, dram_block_bytes);
      const uint32_t bytes = (lead + kernel.run_bytes + dram_block_bytes - 1) & ~(dram_block_bytes - 1U);
      const int64_t first = start - input - lead;
      if (first >= kernel.input_begin && first + bytes <= kernel.input_end) prefetch(input + first, bytes);
    }
  }

  /// Reads nothing outside the row: for those at the input's two ends, and all of an input with gaps.
  AXISFLIP_INLINE void load_exactly(const InputRow& row, uint32_t offset) const {
    const uint32_t end = row.lead + kernel.run_bytes;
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
    if (!kernel.cut) return 0;
    return static_cast<int32_t>(((0U - low_bits(address, sector_bytes)) & (sector_bytes - 1U)) / output_size);
  }

  AXISFLIP_INLINE void list_output_rows(const TilePlace& place, bool reads_output) const {
    const auto& rows = kernel.output_rows;
    const auto inner = static_cast<int32_t>(kernel.columns.volume);
    AXISFLIP_UNROLL(1)
    for (uint32_t row = thread; row < rows.volume; row += kernel.threads) {
      char* global = place.output;
      uint32_t source = place.shared;
      uint32_t rest = bytes_only ? kernel.byte_order.row_at(row, rows.volume) : row;
      bool owned = true;
      AXISFLIP_UNROLL(1)
      for (int index = 0; index < rows.rank; ++index) {
        const auto digit = static_cast<int32_t>(rows.axes[index].extent.take(rest));
        global += digit * rows.axes[index].global;
        source += digit * rows.axes[index].shared;
        global += global_offset(kernel.merged_input, place.input_first + digit);
        if (index == kernel.split_row[0]) owned &= digit < place.owned[0];
        if (index == kernel.split_row[1]) owned &= digit < place.owned[1];
      }
      // What is left of the row's number counts along the row axis.
      const auto first = static_cast<int32_t>(rest) * kernel.row_length;
      global += first * kernel.row_axis_out;
      source += first * kernel.row_axis_shared;

      const int32_t length = smaller(kernel.row_length, place.row_owned - first) * inner;
      const int32_t begin = first > 0 || place.row_continues ? to_next_cut(global) : 0;
      const int32_t end =
          smaller(length + to_next_cut(global + length * output_size), (place.row_left - first) * inner);
      const int32_t lead = lead_of(global, begin);
      // The table's copy c holds column j at place j + per_word - c, so that every word's entries are aligned.
      const int32_t column = begin - lead;
      const int32_t copy = kernel.copies_table ? column & (per_word - 1) : 0;
      const int32_t count = owned && length > 0 && end > begin ? end - begin : 0;
      const uint32_t entry = kernel.columns_at + 2 * (copy * (kernel.table_columns - 1) + column + per_word);
      output_rows()[row] = {
          global + column * output_size,
          kernel.table_columns == 0 ? source + column * kernel.row_axis_shared : (source & 0xffffU) | entry << 16U,
          static_cast<uint32_t>(lead * output_size | (lead + count) * output_size << 16)};
      if (reads_output) prefetch_output(global + begin * output_size, count * output_size);
      if (kernel.gapped_output && count > 0) prefetch_ends(global + begin * output_size, count * output_size);
    }
  }

  /// The elements from where a row's entry counts, as OutputRow says, to its column `begin`.
  AXISFLIP_INLINE int32_t lead_of(const char* first_column, int32_t begin) const {
    if (bytes_only && kernel.store == TileStore::patches)
      return begin + 1 + static_cast<int32_t>((low_bits(first_column, per_word) - 1) % per_word);
    return static_cast<int32_t>(low_bits(first_column + begin * output_size, sector_bytes) / output_size);
  }

  /// The store loop reads one word at a time, and would wait for DRAM at each.
  AXISFLIP_INLINE static void prefetch_output(const char* first, int32_t bytes) {
    const auto skipped = static_cast<int32_t>((0U - low_bits(first, chunk_bytes)) % chunk_bytes);
    if (bytes - skipped >= chunk_bytes) prefetch(first + skipped, (bytes - skipped) & -chunk_bytes);
  }

  AXISFLIP_INLINE static void prefetch_ends(const char* first, int32_t bytes) {
    if (low_bits(first, sector_bytes) != 0) prefetch(first);
    if (low_bits(first + bytes, sector_bytes) != 0) prefetch(first + bytes - 1);
  }

  AXISFLIP_INLINE uint32_t column_offset(uint32_t column) const {
    if (kernel.merged_output.rank == 0) return shared_offset(kernel.columns, column, kernel.row_axis_shared);
    const InputRow row = input_rows()[smaller(place().row_back + column, kernel.input_rows.volume - 1)];
    return row.shared + row.lead;
  }

  AXISFLIP_INLINE void list_columns() const {
    // The last threads take these, as the first have the rows.
    AXISFLIP_UNROLL(1)
    for (uint32_t column = kernel.threads - 1 - thread; column + per_word < static_cast<uint32_t>(kernel.table_columns);
         column += kernel.threads) {
      const auto offset = static_cast<uint16_t>(column_offset(column));
      uint16_t* entry = columns() + column + per_word;
      *entry = offset;
      if (!kernel.copies_table) continue;
      for (int copy = 1; copy < per_word; ++copy) entry[copy * (kernel.table_columns - 1)] = offset;
    }
  }
};

}  // namespace axisflip::detail
