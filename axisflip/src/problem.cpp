#include "problem.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace axisflip::detail {
namespace {

// No address space is larger, and sums of such sizes cannot overflow.
constexpr int64_t max_bytes = int64_t{1} << 56;

int64_t checked_product(int64_t left, int64_t right) {
  int64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product) || product > max_bytes || product < -max_bytes) {
    throw Failure(AXISFLIP_TOO_LARGE, "the tensor's size overflows: the limit is 2^56 bytes");
  }
  return product;
}

int64_t element_size(const axisflip_problem& description) {
  constexpr std::array<size_t, 7> sizes{0, 2, 2, 4, 8, 8, 16};
  if (description.type < 0 || description.type > AXISFLIP_C128) {
    throw Failure(AXISFLIP_BAD_ARGUMENT, "there is no type " + std::to_string(description.type));
  }
  const auto given = description.element_bytes;
  const auto size = description.type == AXISFLIP_BITS ? given : sizes[description.type];
  if (size == 0 || size > max_bytes || (given != 0 && given != size)) {
    throw Failure(AXISFLIP_BAD_ARGUMENT, "an element of this type cannot have " + std::to_string(given) + " bytes");
  }
  return static_cast<int64_t>(size);
}

std::array<int, max_axes> checked_axes(const axisflip_problem& description) {
  const int rank = description.rank;
  if (rank < 0 || rank > AXISFLIP_MAX_RANK) {
    throw Failure(AXISFLIP_BAD_ARGUMENT, "the rank is " + std::to_string(rank) + ", and must be 0 to 64");
  }
  if (rank > 0 && (description.shape == nullptr || description.axes == nullptr)) {
    throw Failure(AXISFLIP_NULL_POINTER, "shape or axes is null");
  }
  std::array<int, max_axes> axes{};
  std::array<bool, max_axes> seen{};
  for (int place = 0; place < rank; ++place) {
    const int given = description.axes[place];
    const int axis = axes[place] = given < 0 ? given + rank : given;
    if (axis < 0 || axis >= rank || seen[axis]) {
      throw Failure(AXISFLIP_BAD_PERMUTATION, "the axes are no permutation: " + std::to_string(given) +
                                                  (axis < 0 || axis >= rank ? " is out of range" : " is repeated"));
    }
    seen[axis] = true;
    if (description.shape[place] < 0)
      throw Failure(AXISFLIP_BAD_ARGUMENT, "extent " + std::to_string(place) + " is negative");
  }
  return axes;
}

void append_fused(Problem& problem, const Axis& axis) {
  if (axis.extent == 1) return;
  if (problem.rank > 0) {
    auto& last = problem.axes[problem.rank - 1];
    if (axis.in == last.in * last.extent && axis.out == last.out * last.extent) {
      last.extent *= axis.extent;
      return;
    }
  }
  problem.axes[problem.rank++] = axis;
}

void widen_span(Span& span, int64_t stride, int64_t extent) {
  (stride < 0 ? span.begin : span.end) += checked_product(stride, extent - 1);
}

bool input_is_dense(const Problem& problem) {
  const auto order = input_order(problem);
  int64_t filled = problem.element_bytes;
  for (int place = 0; place < problem.rank && problem.axes[order[place]].in != 0; ++place) {
    if (std::abs(problem.axes[order[place]].in) != filled) return false;
    filled *= problem.axes[order[place]].extent;
  }
  return true;
}

}  // namespace

std::array<int, max_axes> input_order(const Problem& problem) {
  std::array<int, max_axes> order{};
  std::iota(order.begin(), order.begin() + problem.rank, 0);
  std::ranges::sort(order.begin(), order.begin() + problem.rank, {}, [&](int place) {
    return std::pair(static_cast<uint64_t>(std::abs(problem.axes[place].in)) - 1, place);
  });
  return order;
}

Problem make_problem(const axisflip_problem& description) {
  const auto axes = checked_axes(description);
  const int rank = description.rank;
  const int64_t* shape = description.shape;
  Problem problem{};
  const auto size = problem.element_bytes = element_size(description);
  if (std::count(shape, shape + rank, 0) > 0) return problem;

  std::array<int64_t, max_axes> input_strides{};
  int64_t dense = size;
  for (int axis = rank - 1; axis >= 0; --axis) {
    const bool given = description.input_strides != nullptr && shape[axis] > 1;
    input_strides[axis] = given ? checked_product(description.input_strides[axis], size) : dense;
    dense = checked_product(dense, shape[axis]);
  }
  problem.elements = dense / size;

  std::array<Axis, max_axes> moved{};
  int count = 0;
  dense = size;
  for (int place = rank - 1; place >= 0; --place) {
    const auto extent = shape[axes[place]];
    if (extent == 1) continue;
    const bool given = description.output_strides != nullptr;
    moved[count++] = {extent, input_strides[axes[place]],
                      given ? checked_product(description.output_strides[place], size) : dense};
    dense *= extent;
  }
  std::ranges::sort(moved.begin(), moved.begin() + count, {}, [](const Axis& axis) { return std::abs(axis.out); });

  problem.input = problem.output = {0, size};
  for (int place = 0; place < count; ++place) {
    const auto& axis = moved[place];
    if (std::abs(axis.out) < problem.output.end - problem.output.begin) {
      throw Failure(AXISFLIP_OVERLAP, "the output's strides make its axes overlap");
    }
    widen_span(problem.input, axis.in, axis.extent);
    widen_span(problem.output, axis.out, axis.extent);
    append_fused(problem, axis);
  }
  problem.dense_input = input_is_dense(problem);
  return problem;
}

void check_buffers(const Problem& problem, const void* input, const void* output) {
  if (problem.elements == 0) return;
  if (input == nullptr || output == nullptr)
    throw Failure(AXISFLIP_NULL_POINTER, input == nullptr ? "the input is null" : "the output is null");
  const auto distance = static_cast<int64_t>(reinterpret_cast<uintptr_t>(output) - reinterpret_cast<uintptr_t>(input));
  if (distance < problem.input.end - problem.output.begin && distance > problem.input.begin - problem.output.end) {
    throw Failure(AXISFLIP_OVERLAP, "the address ranges of the input and the output overlap");
  }
}

Problem in_widest_units(const Problem& problem, int64_t pointer_alignment) {
  // An element is an axis of bytes, which fuses with an axis that stays fastest.
  Problem wide = problem;
  wide.rank = 0;
  append_fused(wide, {problem.element_bytes, 1, 1});
  for (int place = 0; place < problem.rank; ++place) append_fused(wide, problem.axes[place]);

  int64_t unit = 1;
  if (auto& lead = wide.axes[0]; wide.rank > 0 && lead.in == 1 && lead.out == 1) {
    unit = alignment_of(lead.extent | pointer_alignment, 16);
    for (int place = 1; place < wide.rank; ++place)
      unit = alignment_of(wide.axes[place].in | wide.axes[place].out, unit);
    lead = {lead.extent / unit, unit, unit};
    if (lead.extent == 1) std::shift_left(wide.axes.begin(), wide.axes.begin() + wide.rank--, 1);
  }
  wide.element_bytes = unit;
  wide.elements = problem.bytes() / unit;
  return wide;
}

}  // namespace axisflip::detail
