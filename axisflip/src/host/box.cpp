#include "host/box.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <numeric>

namespace axisflip::detail::host {
namespace {

constexpr int64_t most_columns = 2048, most_joined_rows = 32, most_row_bytes = 16 << 10;
/// The cycles for starting a tile, and for one shuffle.
constexpr double tile_cycles = 200, shuffle_cycles = 1.5;

/// The count nearest `wanted` that cuts `extent` into even parts, in multiples of `unit` where it is that large.
int64_t even_part(int64_t extent, int64_t wanted, int64_t unit) {
  const int64_t parts = std::max<int64_t>(1, (extent + wanted / 2) / wanted);
  const int64_t part = divide_up(extent, parts);
  return std::min(extent, part >= unit ? round_up(part, unit) : part);
}

class Search {
 public:
  Search(const Problem& problem, const Tuning& tuning)
      : problem_(problem), tuning_(tuning), order_(input_order(problem)), row_order_(order_) {
    const int64_t cell = problem.element_bytes;
    const auto& first = problem.axes[0];
    const int64_t together = problem.rank > 0 && first.in == cell ? first.extent * cell : cell;
    has_long_rows_ = together > cell && together >= line_bytes && first.out == cell;
    if (together >= tuning.output_order_bytes) std::iota(row_order_.begin(), row_order_.end(), 0);
  }

  Box best() {
    const int64_t cell = problem_.element_bytes;
    const int64_t widest = std::clamp<int64_t>(std::min(most_row_bytes, tuning_.tile_bytes) / cell, 1, most_columns);
    consider(0, 1);
    int64_t inner = 1;
    for (int place = 0; place < problem_.rank; ++place) {
      const auto& axis = problem_.axes[place];
      if (axis.out != inner * problem_.axes[0].out) break;
      for (int64_t wanted = widest; wanted >= 2 * inner && wanted * cell >= line_bytes; wanted /= 2) {
        const auto unit = line_bytes / alignment_of(inner * cell, line_bytes);
        if (wanted < inner * axis.extent) consider(place + 1, even_part(axis.extent, wanted / inner, unit));
      }
      inner *= axis.extent;
      if (inner > widest) break;
      consider(place + 1, axis.extent);
      // Columns that went on past such a row would be gathered a few bytes at a time.
      if (has_long_rows_) break;
    }
    return best_;
  }

 private:
  bool whole(const Box& box, int place) const { return box.counts[place] == problem_.axes[place].extent; }

  void consider(int column_axes, int64_t last_count) {
    int64_t runs = consider(column_axes, last_count, tuning_.most_runs);
    // Several threads may do better with fewer rows than fit.
    if (tuning_.share_bytes == 0) return;
    for (runs = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(runs))) / 2; runs > 0; runs /= 2)
      consider(column_axes, last_count, runs);
  }

  /// Returns how many separate runs of the output that box has.
  int64_t consider(int column_axes, int64_t last_count, int64_t most_runs) {
    Box box;
    box.column_axes = column_axes;
    std::fill_n(box.counts.begin(), problem_.rank, 1);
    bool adjacent = column_axes > 0;
    for (int place = 0; place < column_axes; ++place) {
      adjacent &= problem_.axes[place].in == box.columns * problem_.element_bytes;
      box.columns *= box.counts[place] = place == column_axes - 1 ? last_count : problem_.axes[place].extent;
    }
    add_rows(box, most_runs);
    if (column_axes > 0 && problem_.axes[0].in == box.input_group * problem_.element_bytes)
      box.packed_columns = box.counts[0];
    const auto cell = static_cast<uint64_t>(problem_.element_bytes);
    const bool has_lanes = std::has_single_bit(cell) && cell <= 8;
    box.gather = Gather::cells;
    double gather_cycles = cell_cycles() + 5.0 / static_cast<double>(box.columns);
    const auto try_gather = [&](Gather gather, double cycles) {
      if (cycles >= gather_cycles) return;
      box.gather = gather;
      gather_cycles = cycles;
    };
    if (adjacent) {
      box.gather = Gather::rows;
      gather_cycles = copy_cycles() + 15.0 / static_cast<double>(box.columns);
    } else {
      if (has_lanes && box.input_group > 1) try_gather(Gather::vectors, vector_cycles(box));
      if (has_lanes && is_reversed(box))
        try_gather(Gather::reversed, copy_cycles() + 5.0 / static_cast<double>(box.columns));
      if (may_shuffle(box)) try_gather(Gather::shuffles, shuffled_cycles(box));
    }
    if (const double cycles = gather_cycles + memory_cycles(box) + sharing_cycles(box); cycles < least_cycles_) {
      least_cycles_ = cycles;
      best_ = box;
    }
    return box.rows / box.output_group;
  }

  void add_rows(Box& box, int64_t most_runs) const {
    const int64_t cell = problem_.element_bytes;
    const int64_t step = problem_.rank > 0 ? problem_.axes[0].out : cell;
    for (int at = 0; at < problem_.rank; ++at) {
      const int place = row_order_[at];
      if (place < box.column_axes) continue;
      const auto& axis = problem_.axes[place];
      const bool joins = box.output_group == box.rows && axis.out == box.rows * box.columns * step;
      const int64_t room = std::min(tuning_.tile_bytes / (box.columns * cell),
                                    most_runs * (joins ? most_joined_rows : box.output_group)) /
                           box.rows;
      if (room < 2) break;
      const bool adjacent = box.input_group == box.rows && axis.in == box.rows * cell;
      const auto unit = adjacent ? line_bytes / alignment_of(axis.in, line_bytes) : 1;
      box.rows *= box.counts[place] = even_part(axis.extent, room, unit);
      box.row_order[box.row_axes++] = place;
      if (adjacent) box.input_group = box.rows;
      if (joins) box.output_group = box.rows;
      if (!whole(box, place)) break;
    }
    follow_stream(box, step);
  }

  /// The output ascends through row axes that the table lists in the output's order, then through the fastest loops.
  void follow_stream(Box& box, int64_t step) const {
    int listed = -1;
    bool looped = false;
    for (int& place = box.stream_axes; place < problem_.rank && problem_.axes[place].out == step; ++place) {
      if (place >= box.column_axes && box.counts[place] > 1) {
        const auto at = static_cast<int>(std::ranges::find(box.row_order, place) - box.row_order.begin());
        if (looped || at < listed) break;
        listed = at;
      }
      looped |= !whole(box, place);
      step *= problem_.axes[place].extent;
    }
  }

  // These give the cycles for each cell.

  double copy_cycles() const { return static_cast<double>(problem_.element_bytes) / 24; }
  double cell_cycles() const { return 1.2 + copy_cycles(); }

  bool is_reversed(const Box& box) const {
    const int64_t cell = problem_.element_bytes;
    return box.column_axes == 1 && problem_.axes[0].in == -cell && box.columns * cell >= line_bytes;
  }

  /// A shuffle also reads the bytes between its cells, so those must belong to the input.
  bool may_shuffle(const Box& box) const {
    const int64_t cell = problem_.element_bytes;
    return problem_.dense_input && box.columns * cell >= shuffle_bytes && 2 * cell <= shuffle_bytes &&
           std::abs(problem_.axes[0].in) + cell <= shuffle_bytes;
  }

  /// From a sample of the first columns.
  double shuffled_cycles(const Box& box) const {
    std::array<int64_t, 3 * shuffle_bytes> inputs{};
    const int64_t sample = std::min(box.columns, std::ssize(inputs) / problem_.element_bytes);
    for (int64_t place = 0, inner = 1; inner < sample; inner *= box.counts[place++]) {
      const int64_t end = std::min(sample, inner * box.counts[place]);
      for (int64_t column = inner; column < end; ++column)
        inputs[column] = inputs[column - inner] + problem_.axes[place].in;
    }
    int64_t shuffles = 0;
    for (auto left = std::span(inputs).first(sample); !left.empty(); ++shuffles)
      left = left.subspan(columns_in_one_shuffle(left, problem_.element_bytes));
    return shuffle_cycles * static_cast<double>(shuffles) / static_cast<double>(sample) +
           5.0 / static_cast<double>(box.columns);
  }

  double vector_cycles(const Box& box) const {
    const int64_t lanes = 16 / problem_.element_bytes;
    if (interleaves(box.columns, box.input_group, 2 * lanes) ||
        interleaves(box.input_group, box.packed_columns, 2 * lanes))
      return 2.0 / static_cast<double>(lanes);
    const int64_t width = std::min<int64_t>(2 * lanes, std::bit_floor(static_cast<uint64_t>(box.input_group)));
    const int64_t blocks = divide_up(box.input_group, width) * divide_up(box.columns, lanes);
    return static_cast<double>(blocks * (lanes + width + 1) + 10) / static_cast<double>(box.input_group * box.columns);
  }

  double memory_cycles(const Box& box) const {
    int64_t stream = 1;
    for (int place = 0; place < box.stream_axes; ++place) stream *= problem_.axes[place].extent;
    int64_t input_block = 1;
    for (int at = 0; at < problem_.rank; ++at) {
      const int place = order_[at];
      if (std::abs(problem_.axes[place].in) != input_block * problem_.element_bytes) break;
      input_block *= box.counts[place];
    }
    int64_t output_block = 1;
    for (int place = 0; place < problem_.rank && problem_.axes[place].out == output_block * problem_.axes[0].out;
         ++place)
      output_block *= box.counts[place];
    const auto per = [](auto cycles, int64_t cells) {
      return static_cast<double>(cycles) / static_cast<double>(cells);
    };
    return per(tuning_.run_cycles, box.columns * box.output_group) + per(tuning_.stream_cycles, stream) +
           per(tuning_.input_block_cycles, input_block) + per(tuning_.output_block_cycles, output_block) +
           per(tile_cycles, box.columns * box.rows);
  }

  /// What it costs that the threads' parts of the output interleave.
  double sharing_cycles(const Box& box) const {
    if (tuning_.share_bytes == 0) return 0;
    int64_t span = 1;
    for (int place = 0; place < problem_.rank; ++place)
      span = std::max(span, box.counts[place] > 1 ? box.counts[place] * problem_.axes[place].out : 0);
    const auto cell = static_cast<double>(problem_.element_bytes);
    const auto share = static_cast<double>(tuning_.share_bytes);
    // A thread's part ends anywhere, so on average a third of a span at that end is another thread's.
    const double shares = static_cast<double>(span) / share;
    const double foreign = shares <= 1 ? shares / 3 : 1 - 2 / (3 * shares);
    const int64_t runs = box.rows / box.output_group;
    return cell * (static_cast<double>(tuning_.shared_run_cycles * runs) / share +
                   static_cast<double>(tuning_.foreign_line_cycles) * foreign / line_bytes);
  }

  const Problem& problem_;
  const Tuning& tuning_;
  /// The axes in the input's order, and in the order in which they become rows.
  std::array<int, max_axes> order_, row_order_;
  /// Whether the fastest axis is contiguous on both sides, for a cache line or more.
  bool has_long_rows_;
  Box best_;
  double least_cycles_ = INFINITY;
};

}  // namespace

Box choose_box(const Problem& problem, const Tuning& tuning) { return Search(problem, tuning).best(); }

}  // namespace axisflip::detail::host
