#include "host/mover.hpp"

#include <algorithm>
#include <cstring>

namespace axisflip::detail::host {
namespace {

/// A place in the loops over tiles.
class Cursor {
 public:
  Cursor(const Tiling& tiling, int64_t tile) : tiling_(tiling) {
    for (int place = 0; place < tiling.loop_count; ++place) {
      const auto& loop = tiling.loops[place];
      digits_[place] = tile % loop.extent;
      tile /= loop.extent;
      in += digits_[place] * loop.in;
      out += digits_[place] * loop.out;
    }
  }

  void advance() {
    for (int place = 0; place < tiling_.loop_count; ++place) {
      const auto& loop = tiling_.loops[place];
      const int64_t steps = at_last(place) ? 1 - loop.extent : 1;
      digits_[place] += steps;
      in += steps * loop.in;
      out += steps * loop.out;
      if (steps == 1) return;
    }
  }

  bool at_last(int place) const { return place >= 0 && digits_[place] == tiling_.loops[place].extent - 1; }

  int64_t in = 0, out = 0;

 private:
  const Tiling& tiling_;
  std::array<int64_t, max_axes> digits_;
};

/// The lines of a buffer, with its slack.
int64_t buffer_lines(const Tiling& tiling) {
  const int64_t rows = std::min(2 * tiling.strip_rows, std::ssize(tiling.row_inputs));
  const int64_t row_bytes = std::ssize(tiling.column_inputs) * tiling.cell_bytes;
  return 2 + divide_up(rows * row_bytes, line_bytes) + (row_bytes >= 512 ? rows : 0);
}

/// On a Xeon it is faster to prefetch the input only as far as the second-level cache. That was not timed on others.
bool prefetches_shallowly() {
#ifdef __x86_64__
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}

void fetch_output(const Strip& strip, int64_t cell_bytes) {
  strip.for_each_run([&](int64_t, const char*, const char* to, int64_t cells) {
    for (int64_t at = 0; at < cells * cell_bytes + line_bytes - 1; at += line_bytes) __builtin_prefetch(to + at, 1);
  });
}

}  // namespace

Mover::Mover(const Job& job)
    : job_(job),
      converts_(!job.scaling.moves_bits() && !job.scaling.is_blend() && type_facts[job.scaling.type].is_real()),
      lines_(new Line[job.tiling.streams + buffer_lines(job.tiling)]),
      tails_(job.tiling.streams) {
  if (converts_ && job.tiling.streams > 0)
    converted_.reset(
        new Line[buffer_lines(job.tiling) * divide_up(job.tiling.output_cell_bytes, job.tiling.cell_bytes)]);
}

void Mover::move(int64_t first, int64_t last) {
  const auto& tiling = job_.tiling;
  Cursor cursor(tiling, first);
  for (int64_t number = first; number < last; ++number) {
    const Strip tile{
        .input = job_.input + cursor.in,
        .row_inputs = tiling.row_inputs.data(),
        .column_inputs = tiling.column_inputs.data(),
        .row_outputs = tiling.row_outputs.data(),
        .row_streams = tiling.row_streams.data(),
        .output = job_.output + cursor.out,
        .rows = cursor.at_last(tiling.row_loop) ? tiling.last_rows : std::ssize(tiling.row_inputs),
        .columns = cursor.at_last(tiling.column_loop) ? tiling.last_columns : std::ssize(tiling.column_inputs),
        .cell_bytes = tiling.cell_bytes,
        .output_group = tiling.output_group,
        .buffer = lines_[tiling.streams + 1].bytes};
    cursor.advance();
    move_tile(tile, job_.input + cursor.in);
  }
  if (tiling.streams == 0) return;
  for (int64_t stream = 0; stream < tiling.streams; ++stream) settle(tails_[stream], lines_[stream]);
  job_.kernels.finish_streams();
}

void Mover::move_tile(const Strip& tile, const char* next_input) {
  const auto& tiling = job_.tiling;
  const auto plain_gather = tiling.gather == Gather::rows ? gather_rows : gather_cells;
  const auto gather = tiling.gather == Gather::vectors ? job_.kernels.transpose : plain_gather;
  const int64_t group = std::min(tiling.input_group, tile.rows);
  // Fetches keep pace with the rows: through the rest of this tile's lines, then through the next one's first.
  const int64_t* const table = tiling.input_lines.data();
  const int64_t lines = divide_up(std::ssize(tiling.input_lines) * tile.rows, std::ssize(tiling.row_inputs));
  const int64_t own = std::max<int64_t>(0, lines - tiling.lead_lines);
  int64_t fetched = 0;
  Strip strip = tile;
  // Rows that lie a large power of two apart would share a few sets of the cache.
  strip.pitch = tile.row_bytes() + (tile.output_group == 1 && tile.row_bytes() % 512 == 0 ? line_bytes : 0);
  for (int64_t row = 0; row < tile.rows; row += strip.rows) {
    // A strip is whole groups, or a part of one. That part is never so short that it wants narrower vectors.
    const int64_t left = group - row % group;
    const int64_t within_group = left < 2 * tiling.strip_rows ? left : tiling.strip_rows;
    strip.rows =
        group <= tiling.strip_rows ? std::min(tile.rows - row, tiling.strip_rows / group * group) : within_group;
    strip.input_group = std::min(group, strip.rows);
    strip.packed_columns = strip.input_group == tiling.input_group ? std::min(tiling.packed_columns, tile.columns) : 1;
    strip.first_output_group = tile.output_group - row % tile.output_group;
    strip.row_inputs = tile.row_inputs + row;
    strip.row_outputs = tile.row_outputs + row;
    if (tiling.streams > 0) strip.row_streams = tile.row_streams + row;
    const int64_t due = (own + tiling.lead_lines) * (row + strip.rows) / tile.rows;
    const bool in_own = fetched < own;
    const int64_t* const first = table + (in_own ? tiling.lead_lines + fetched : fetched - own);
    const int64_t count = (in_own ? std::min(due, own) : due) - fetched;
    fetched += count;
    // Stores keep memory busy while a strip is written, so most of its fetches go with the gathering.
    Lookahead ahead{in_own ? tile.input : next_input, first, first + count * 3 / 4, prefetches_shallowly()};
    if (lines > 0 && tiling.streams == 0 && tiling.column_step == tiling.output_cell_bytes)
      fetch_output(strip, tiling.column_step);
    gather(strip, ahead);
    ahead.end = first + count;
    converts_ ? write_converted(strip, ahead) : write(strip, ahead);
    while (ahead.next < ahead.end) ahead.fetch();
  }
}

void Mover::write(const Strip& strip, Lookahead& ahead) {
  const int64_t cell = strip.cell_bytes;
  const int64_t step = job_.tiling.column_step;
  const bool blends = !job_.scaling.moves_bits();
  if (job_.tiling.streams > 0) {
    if (blends) job_.kernels.blend(job_.scaling, strip.buffer, nullptr, strip.rows * strip.pitch);
    return job_.kernels.stream(strip, {tails_.data(), lines_.get()}, ahead);
  }
  strip.for_each_run([&](int64_t, char* from, char* to, int64_t cells) {
    const int64_t bytes = step == cell ? cells * cell : cell;
    for (const char* end = from + cells * cell; from < end; from += bytes, to += step) {
      if (blends) job_.kernels.blend(job_.scaling, from, to, bytes);
      std::memcpy(to, from, bytes);
    }
  });
}

void Mover::write_converted(const Strip& strip, Lookahead& ahead) {
  const int64_t size = type_facts[job_.scaling.type].bytes;
  const int64_t cell = job_.tiling.output_cell_bytes;
  const int64_t step = job_.tiling.column_step;
  if (job_.tiling.streams > 0) {
    Strip converted = strip;
    converted.buffer = converted_[1].bytes;
    converted.cell_bytes = cell;
    converted.pitch = strip.pitch / size * type_facts[job_.scaling.output_type].bytes;
    job_.kernels.convert(job_.scaling, strip.buffer, converted.buffer, strip.rows * strip.pitch / size);
    return job_.kernels.stream(converted, {tails_.data(), lines_.get()}, ahead);
  }
  strip.for_each_run([&](int64_t, const char* from, char* to, int64_t cells) {
    const int64_t bytes = (step == cell ? cells : 1) * strip.cell_bytes;
    for (const char* end = from + cells * strip.cell_bytes; from < end; from += bytes, to += step)
      job_.kernels.convert(job_.scaling, from, to, bytes / size);
  });
}

}  // namespace axisflip::detail::host
