// The tile kernel's arguments. The input's strides count its own bytes, and the output's count the output's.
//
// A block moves one tile: a box that holds a long contiguous run of the input and one of the output, whatever the rank.
// At most two axes are split by its faces: the one that ends each run.
//
//   input rows  --16-byte chunks-->  shared memory  --gathered into aligned words-->  output rows
//
// Strides in shared memory equal the input's modulo 16, so rows load from the aligned address below them and an
// element's place stays linear. That place is a row's offset plus a column's, from two small tables of the block.
//
// Where the two runs share no axis, each run's axes may be merged into one. A tile then starts and ends anywhere in a
// run, and not only at the faces of a box, so odd extents cost neither waste nor partial sectors.
#pragma once

#include "transfers.hpp"

namespace axisflip::detail {

constexpr int chunk_bytes = 16;
constexpr int sector_bytes = 32;
constexpr int dram_block_bytes = 256;
constexpr int max_threads = 512;
constexpr int max_tile_axes = 16;
constexpr int max_outer_axes = 31;
/// Addresses in shared memory have 16 bits. Every GPU from Volta on gives a block this much when asked.
constexpr int max_shared_bytes = 63 * 1024;

/// The elements of a word, which is what a thread stores at once: 8 bytes of the output, or one larger element. A word
/// takes at most 32 bytes of the input, as it must fit in registers.
AXISFLIP_INLINE constexpr int word_elements(int64_t input_bytes, int64_t output_bytes) {
  if (output_bytes >= 8) return 1;
  return static_cast<int>(input_bytes * 8 / output_bytes <= 32 ? 8 / output_bytes : 32 / input_bytes);
}

/// How a tile leaves shared memory: as in tile_gather.hpp, or as in tile_patches.hpp.
enum class TileStore : uint8_t { gather, patches };

/// The threads that an SM's registers allow. A lean kernel, which gathers a plain move, has 32 each, and others
/// have 40.
AXISFLIP_INLINE constexpr int tile_residency(bool lean) { return lean ? 2048 : 1536; }

/// An axis along which tiles follow each other. Tile n writes [n * step, (n + 1) * step), and loads `tile` indices from
/// there, stepping back where that would pass the end.
struct SplitAxis {
  Divisor tiles;
  int32_t step, tile, shared;
  int64_t extent, in, out;
};

/// An axis of which a tile holds one index.
struct OuterAxis {
  Divisor extent;
  int64_t in, out;
};

struct TileAxis {
  Divisor extent;
  /// Its stride in shared memory, and in the tensor that the rows belong to.
  int32_t shared;
  int64_t global;
};

struct AxisList {
  int32_t rank;
  uint32_t volume;
  TileAxis axes[max_tile_axes];
};

inline void append(AxisList& list, int64_t extent, int64_t shared, int64_t global) {
  list.axes[list.rank++] = {Divisor::of(extent), static_cast<int32_t>(shared), global};
  list.volume *= extent;
}

/// How a block's threads share the rows of one side. Each keeps its place in a row while it goes down the rows, so that
/// its loop has no division. Where `bytes` is less than a row, it then moves on by that much, and goes down again.
struct Sweep {
  /// The bytes that the threads take of a row at once, and the rows.
  SmallDivisor bytes;
  uint32_t rows, row_bytes;
};

/// The order in which a warp gathers bytes, which decides how they meet the banks. Wider elements have zeros.
struct ByteOrder {
  /// The warp takes its sectors from 2^row_shift rows in turn, as neighbouring rows' bytes share a bank's word.
  uint32_t row_shift;
  /// Whether those rows are four apart, and so lie in different words.
  bool rows_apart;
  /// In step i a thread fetches byte i ^ first_byte of its word.
  uint32_t rotation;

  bool operator==(const ByteOrder&) const = default;

  AXISFLIP_INLINE uint32_t first_byte(uint32_t thread) const { return thread / 4 & rotation; }

  /// The output row that has this place in the block's table.
  AXISFLIP_INLINE uint32_t row_at(uint32_t place, uint32_t rows) const {
    return rows_apart && (place | 15U) < rows ? (place & ~15U) | (place & 3U) << 2U | (place >> 2U & 3U) : place;
  }
};

/// The work of TileStore::patches. An item is up to 8 neighbouring rows, times one segment of their columns.
struct PatchGrid {
  static constexpr uint32_t side = 8;
  /// Rows that start anywhere in a sector leave a warp's last four lanes to the overhang.
  static constexpr uint32_t aligned_segment = warp_threads * side, unaligned_segment = aligned_segment - sector_bytes;

  uint32_t items, segment_columns;
  /// A stretch is a run of rows whose bytes are neighbours in shared memory. It is cut into `groups` of 8 rows.
  uint32_t stretch;
  Divisor segments, groups;
};

/// What keeps DRAM busy. All is 0 or normal for a tensor of few tiles.
struct Pace {
  CacheHint hint;
  /// The first wave of blocks would load all at once, and then store all at once. So each SM's first block
  /// starts at once, and the others of that wave one after another.
  uint32_t first_waiting, wave, cycles_apart;
  /// A block has L2 fetch the tile that is this many blocks ahead; 0 for none.
  uint32_t ahead;
};

struct TileKernel {
  uint32_t blocks, threads, shared_bytes;
  int32_t outer_rank;
  SplitAxis splits[2];
  Pace pace;

  /// Loading: each input row is `run_bytes` long, within the sweep's row of whole chunks.
  int32_t run_bytes;
  Sweep loads;
  /// Where the bulk copy engine loads whole rows instead, the rows that each warp asks for; otherwise 0.
  uint32_t bulk_rows;
  bool dense_input;
  /// Whether L2 fetches the sectors that an output row writes only in part. See gapped_row_of.
  bool gapped_output;
  /// Addresses in shared memory equal the input's modulo this: a chunk, or a sector.
  uint32_t congruence;
  int64_t input_begin, input_end;

  /// Shared address a holds its data at a ^ ((a >> swizzle_shift) & 0x70), which spreads a column over the banks.
  uint32_t swizzle_shift;
  /// That mask for two addresses in one register; 0 for no swizzle.
  uint32_t pair_swizzle;
  /// The rows of a merged run are spread another way: each 2^skew_shift of them start one chunk later.
  uint32_t skew_shift;
  /// Where the tables lie in shared memory, after the data.
  uint32_t input_rows_at, output_rows_at, columns_at;

  /// Storing: an output row is all of `columns`, times `row_length` indices of the row axis. Where the tile has more of
  /// that axis, it takes several rows.
  int32_t row_length, row_axis_extent, row_axis_shared;
  int64_t row_axis_out;
  /// Which of `splits` is the row axis, and which of `output_rows` each split is; -1 for none.
  int32_t row_axis_split, split_row[2];
  /// Its row is of whole words, counted from the sector in which a row starts.
  Sweep stores;
  ByteOrder byte_order;
  PatchGrid patches;
  TileStore store;
  /// Whether rows meet at the next sector's start, so that none is written in two parts. The tile loads a little more.
  bool cut;
  /// Whether rows start or end inside words. A gather's column table then has a copy for each place in a word.
  bool ragged, copies_table;
  /// 0 where columns are evenly spaced, and need no table.
  int32_t table_columns;

  AxisList input_rows, output_rows, columns;
  /// The real axes of the output's merged run, with the input's strides, and the other way round. Empty where a run is
  /// not merged. A merged axis is the only one of `input_rows` or `output_rows`, with a global stride of 0.
  AxisList merged_output, merged_input;
  OuterAxis outer[max_outer_axes];
};

struct alignas(16) InputRow {
  /// The aligned address at or below the row, the same in shared memory, and the bytes from there to the row.
  const char* global;
  uint16_t shared, lead;
  /// The row's end, counted from `global`, where all its chunks lie inside the input; otherwise 0.
  uint32_t safe_end;
};

struct alignas(16) OutputRow {
  /// The sector in which the row starts; for patches, the last word that starts before the tile's first column. The
  /// row's bytes begin and end at the low and the high half of `range` from there.
  char* global;
  /// With a column table: the row's offset in shared memory, and in the high half the address of that sector's entry.
  /// Without: where that sector's first element would lie in shared memory.
  uint32_t source;
  uint32_t range;
};

/// Where a tile lies. Those of the tile ahead and of the block's own follow the input rows in shared memory.
struct alignas(16) TilePlace {
  /// The first element that it loads, and the first that it writes, also as an offset in shared memory.
  const char* input;
  char* output;
  uint32_t shared;
  /// How many indices of each split axis it writes.
  int32_t owned[2];
  /// Along the row axis: the indices that it writes, those up to the tensor's end (capped), and whether any precede it.
  int32_t row_owned, row_left;
  bool row_continues;
  /// For merged runs: the output's first index loaded and how far that stepped back, and the input's first written.
  uint32_t row_loaded, row_back, input_first;
  BulkCopies copies;
};

constexpr uint32_t no_swizzle = 16, swizzle_bits = 0x70, no_skew = 31;

AXISFLIP_INLINE uint32_t skew_of(uint32_t row, uint32_t shift) { return (row >> shift) * chunk_bytes; }

AXISFLIP_INLINE int64_t global_offset(const AxisList& list, uint32_t number) {
  int64_t offset = 0;
  AXISFLIP_UNROLL(1)
  for (int index = 0; index < list.rank; ++index)
    offset += list.axes[index].extent.take(number) * list.axes[index].global;
  return offset;
}

/// `beyond` is the stride of what is left of the number after the last axis.
AXISFLIP_INLINE uint32_t shared_offset(const AxisList& list, uint32_t number, uint32_t beyond) {
  uint32_t offset = 0;
  AXISFLIP_UNROLL(1)
  for (int index = 0; index < list.rank; ++index)
    offset += list.axes[index].extent.take(number) * list.axes[index].shared;
  return offset + number * beyond;
}

struct SweepStart {
  uint32_t row, offset;
};

/// Where a thread starts. Its row is past the sweep's where it has no work. Sectors take 2^row_shift rows in turn.
AXISFLIP_INLINE SweepStart sweep_start(const Sweep& sweep, uint32_t thread, uint32_t bytes, uint32_t row_shift) {
  const uint32_t sector = thread * bytes / sector_bytes;
  const uint32_t at = (sector >> row_shift) * sector_bytes + thread * bytes % sector_bytes;
  const uint32_t group = sweep.bytes.quotient(at);
  return {group << row_shift | (sector & ((1U << row_shift) - 1)), at - group * sweep.bytes.value};
}

AXISFLIP_INLINE uint32_t swizzled(uint32_t address, uint32_t shift) {
  return address ^ ((address >> shift) & swizzle_bits);
}

}  // namespace axisflip::detail
