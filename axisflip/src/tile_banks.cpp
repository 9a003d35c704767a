#include "tile_banks.hpp"

#include <algorithm>
#include <utility>

namespace axisflip::detail {
namespace {

constexpr int warp = 32;

/// Bytes are bound by their conflicts, and have too many bankings to try. These were picked, by simulating them all on
/// 1,400 drawn shapes, to leave few shapes with many conflicts. A rotation comes with no swizzle.
constexpr std::array<Banking, 14> byte_bankings{{{{0}, no_swizzle},
                                                 {{0}, 3},
                                                 {{0}, 4},
                                                 {{0}, 7},
                                                 {{0}, no_swizzle, {2}},
                                                 {{0}, 3, {2}},
                                                 {{0}, no_swizzle, {.row_shift = 1, .rotation = 6}},
                                                 {{0}, 6, {2, true}},
                                                 {{16}, no_swizzle},
                                                 {{16}, no_swizzle, {.rotation = 4}},
                                                 {{16}, 4, {2}},
                                                 {{16}, 3, {2}},
                                                 {{16}, no_swizzle, {.row_shift = 2, .rotation = 7}},
                                                 {{32}, 3, {2, true}}}};

constexpr std::array<Banking, 4> patch_bankings{
    {{{0}, no_swizzle}, {{16}, no_swizzle}, {{32}, no_swizzle}, {{48}, no_swizzle}}};

/// A copy that shifts a row by half a sector asks L2 for each sector twice. The first two bankings avoid that.
constexpr size_t sector_bankings = 2;
constexpr auto wider_bankings = [] {
  constexpr std::array shifts{no_swizzle, 3U, 4U, 5U, 6U, 7U, 8U};
  std::array<Banking, sector_bankings + 3 * shifts.size()> all{};
  for (size_t index = 0; index < sector_bankings; ++index)
    all[index] = {{static_cast<int64_t>(index * sector_bytes), sector_bytes}, no_swizzle};
  for (size_t index = 0; index < 3 * shifts.size(); ++index) {
    all[sector_bankings + index] = {{static_cast<int64_t>(index / shifts.size() * chunk_bytes)},
                                    shifts[index % shifts.size()]};
  }
  return all;
}();

/// Lists the offset of each number, as far as there is room: its digits times their strides, and the rest times
/// `beyond`.
template <class Stride>
void list_offsets(const AxisList& list, Stride TileAxis::* stride, uint32_t beyond, std::span<uint16_t> offsets) {
  offsets[0] = 0;
  size_t end = 1;
  for (int index = 0; index <= list.rank; ++index) {
    const size_t known = end;
    const size_t last =
        index < list.rank ? std::min(known * list.axes[index].extent.value, offsets.size()) : offsets.size();
    const uint32_t step = index < list.rank ? list.axes[index].*stride : beyond;
    for (uint32_t add = step; end < last; add += step) {
      for (size_t from = 0; from < known && end < last; ++from) offsets[end++] = offsets[from] + add;
    }
  }
}

/// A pass serves one word from each bank, to at most 128 bytes' worth of lanes. It stops counting at `to_beat`.
int passes_of(const std::array<uint32_t, warp>& addresses, uint32_t element_bytes, uint32_t shift, int to_beat) {
  const uint32_t width_bits = std::countr_zero(std::max(element_bytes, 4U));
  const uint32_t lanes = 128U >> width_bits;
  int passes = 0;
  for (uint32_t first = 0; first < warp; first += lanes) {
    // For each bank, a bit for each line that is asked of it. Lines that hash alike only make the count a little low.
    std::array<uint64_t, warp> lines{};
    std::array<int, warp> counts{};
    int worst = 0;
    for (uint32_t lane = first; lane < first + lanes; ++lane) {
      const uint32_t bank = (swizzled(addresses[lane], shift) % 128) >> width_bits;
      const uint64_t line = uint64_t{1} << ((addresses[lane] / 128 * 0x9e3779b9U) >> 26U);
      counts[bank] += (lines[bank] & line) == 0 ? 1 : 0;
      lines[bank] |= line;
      worst = std::max(worst, counts[bank]);
      if (passes + worst >= to_beat) return to_beat;
    }
    passes += worst;
  }
  return passes;
}

}  // namespace

std::span<const Banking> bankings_for(const TileSpace& space, const TileShape& shape) {
  if (shape.store == TileStore::patches) return std::span(patch_bankings).first(space.merged_output.rank > 0 ? 1 : 4);
  if (space.moves_bytes()) return byte_bankings;
  // Short rows of narrow elements lose more by the padding than they gain.
  constexpr int64_t shortest_narrow_row_bytes = 500;
  const bool keeps_sectors = space.merged_output.rank == 0 && shape.input_alignment < sector_bytes &&
                             (space.problem.element_bytes >= 4 || shape.input_run_bytes >= shortest_narrow_row_bytes);
  return std::span(wider_bankings).subspan(keeps_sectors ? 0 : sector_bankings);
}

// A narrow element's conflicts differ from warp to warp.
BankTrial::BankTrial(const TileSpace& space)
    : element_bytes_(space.problem.element_bytes),
      output_bytes_(space.output_bytes),
      per_word_(space.per_word()),
      samples_(std::max(1, 4 / static_cast<int>(std::max(element_bytes_, output_bytes_)))) {}

int BankTrial::enough(size_t tried) const {
  // Two passes for each 128 bytes of wider elements are hidden behind the memory's time.
  if (per_word_ < 8 || element_bytes_ > 1) return samples_ * std::max(2, static_cast<int>(element_bytes_) / 2);
  return tried < 6 ? 5 : 8;
}

void BankTrial::take_strides(const TileKernel& kernel, int64_t row_bytes) {
  take_order();
  if (kernel.table_columns == 0) return;
  // A row that is cut starts up to a sector later.
  const auto columns =
      std::span(columns_).first(std::min<size_t>(columns_.size(), (row_bytes + sector_bytes) / output_bytes_));
  if (kernel.merged_output.rank == 0)
    return list_offsets(kernel.columns, &TileAxis::shared, kernel.row_axis_shared, columns);
  list_offsets(kernel.merged_output, &TileAxis::global, 0, columns);
  for (size_t column = 0; column < columns.size(); ++column)
    columns[column] =
        columns[column] % chunk_bytes + column * kernel.row_axis_shared + skew_of(column, kernel.skew_shift);
}

BankTrial::Addresses BankTrial::gather_of(const TileKernel& kernel, uint32_t first_thread, uint32_t step) const {
  const bool listed = kernel.table_columns != 0;
  const auto& order = kernel.byte_order;
  const auto& rows = kernel.output_rows;
  Addresses addresses{};
  if (kernel.store == TileStore::patches) {
    const uint32_t last = std::min<uint32_t>(kernel.table_columns / per_word_ - 2, warp - 1);
    for (uint32_t lane = 0; lane < warp; ++lane) addresses[lane] = columns_[std::min(lane, last) * per_word_ + step];
    return addresses;
  }
  struct Row {
    uint32_t place = UINT32_MAX, start = 0, skipped = 0;
  };
  std::array<Row, 4> recent;
  for (uint32_t lane = 0; lane < warp; ++lane) {
    const auto [place, offset] =
        sweep_start(kernel.stores, first_thread + lane, per_word_ * output_bytes_, order.row_shift);
    auto& row = recent[place % recent.size()];
    if (std::exchange(row.place, place) != place) {
      const uint32_t number = order.row_at(place, rows.volume);
      row.start = shared_offset(rows, number, kernel.row_length * kernel.row_axis_shared);
      // A row that is cut starts at the next sector, and another is counted from its own.
      const auto start = global_offset(rows, number) + global_offset(kernel.merged_input, number);
      row.skipped = (-start & (sector_bytes - 1)) - (kernel.cut || start % sector_bytes == 0 ? 0 : sector_bytes);
    }
    const uint32_t column =
        (std::max(0, static_cast<int32_t>(offset + row.skipped)) >> std::countr_zero(output_bytes_)) +
        (step ^ order.first_byte(lane));
    addresses[lane] = row.start + (listed ? columns_[column] : column * kernel.row_axis_shared);
  }
  return addresses;
}

int BankTrial::count_passes(const TileKernel& kernel, int to_beat) {
  int passes = 0;
  for (int sample = 0; sample < samples_; ++sample) {
    if (sample == gathered_) {
      const uint32_t thread = 3 * sample % 8 * warp;
      addresses_[gathered_++] = gather_of(kernel, thread, 3 * sample % per_word_);
    }
    const int limit = std::min(to_beat - (samples_ - 1 - sample), (to_beat - 1) * (sample + 1) / samples_ + 2);
    passes += passes_of(addresses_[sample], element_bytes_, kernel.swizzle_shift, limit - passes);
    if (passes >= limit) return to_beat;
  }
  return passes;
}

}  // namespace axisflip::detail
