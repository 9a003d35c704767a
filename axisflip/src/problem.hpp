// A transposition in its simplest form: a list of axes, each with a stride on both sides.
#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "axisflip.h"

namespace axisflip::detail {

struct Failure : std::runtime_error {
  Failure(axisflip_status code, const std::string& message) : std::runtime_error(message), status(code) {}
  axisflip_status status;
};

/// Strides are in bytes. Where types differ, the output's are as if its elements had the input's size.
struct Axis {
  int64_t extent, in, out;
  bool operator==(const Axis&) const = default;
};

/// Byte offsets from a tensor's pointer: its first byte, and one past its last.
struct Span {
  int64_t begin = 0, end = 0;
};

/// One more than the rank, for an element that is moved in pieces.
constexpr int max_axes = AXISFLIP_MAX_RANK + 1;

struct Problem {
  /// In the output's order, fastest first. Unit axes are dropped, and neighbours on both sides are fused.
  std::array<Axis, max_axes> axes;
  int rank = 0;
  int64_t element_bytes = 0;
  int64_t elements = 0;
  Span input, output;
  /// From the caller's pointers to those that the strides and spans count from, which differ for a reversed axis.
  int64_t input_start = 0, output_start = 0;
  /// Whether every byte of the input's span belongs to it, so that a load may run past a row's end.
  bool dense_input = false;

  int64_t bytes() const { return elements * element_bytes; }
  /// The mean of the bytes read and the bytes written, if each element of the output has `output_bytes`.
  int64_t mean_bytes(int64_t output_bytes) const { return elements * (element_bytes + output_bytes) / 2; }
};

struct Tensors {
  const char* input = nullptr;
  char* output = nullptr;
};

/// Throws Failure.
Problem make_problem(const axisflip_problem& description, uint64_t flip = 0);
/// Where the problem starts in the caller's tensors, given the size of an output's element. Throws Failure.
Tensors locate(const Problem& problem, const void* input, void* output, int64_t output_bytes);

/// All else of a problem follows from what this compares.
bool is_same(const Problem& one, const Problem& other);

/// The two halves of the axis that spans most. Their starts count from the whole's.
std::array<Problem, 2> halves_of(const Problem& problem);
/// Where a problem starts in its tensors, with no check.
Tensors start_of(const Problem& problem, const void* input, void* output, int64_t output_bytes);

/// The same bytes in the widest units, up to 16, that the strides and `pointer_alignment` allow.
Problem in_widest_units(const Problem& problem, int64_t pointer_alignment);

/// The axes' places, by the size of their input stride. Broadcast axes come last.
std::array<int, max_axes> input_order(const Problem& problem);

/// The largest power of two, up to `limit`, that divides `value`.
constexpr int64_t alignment_of(int64_t value, int64_t limit) { return (value | limit) & -(value | limit); }
constexpr int64_t divide_up(int64_t value, int64_t by) { return (value + by - 1) / by; }
constexpr int64_t round_up(int64_t value, int64_t to) { return divide_up(value, to) * to; }

}  // namespace axisflip::detail
