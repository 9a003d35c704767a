// A random transposition with axisflip_options, and its result from the definition and CUDA's own types.
#pragma once

#include "trial.hpp"

namespace axisflip::test {

class ConversionTrial {
 public:
  explicit ConversionTrial(unsigned seed) : random_(seed) {
    const Trial shapes(seed, seed % 3 == 0 ? 500 : 30'000, Trial::kind_of(seed / 3));
    layout = shapes.layout;
    pick_options(seed % 4 == 3);
    input = resized(shapes.input, layout.type);
    output = resized(shapes.output, options.output_type);
    layout.element_bytes = 0;
    expected = output.bytes;
    define();
  }
  ConversionTrial(const ConversionTrial&) = delete;

  Layout layout;
  /// Its scale, if it has one, is `scale`'s.
  axisflip_options options{};
  Memory input, output, scale{std::vector<char>(8)};
  std::vector<char> expected;

 private:
  static int64_t size_of(int type) { return detail::type_facts[type].bytes; }
  static bool is(int type, detail::Kind kind) { return detail::type_facts[type].kind == kind; }
  int below(size_t limit) { return static_cast<int>(random_() % limit); }
  int any_type() { return 1 + below(detail::type_facts.size() - 1); }
  int real_type() {
    const int type = any_type();
    return is(type, detail::Kind::complex) ? AXISFLIP_F32 : type;
  }

  /// Many pairs of these have kernels of their own, most of them with FP32.
  int common_type() {
    constexpr std::array types{AXISFLIP_F32, AXISFLIP_F32, AXISFLIP_F32, AXISFLIP_F16, AXISFLIP_BF16, AXISFLIP_F8_E4M3,
                               AXISFLIP_U8,  AXISFLIP_I8,  AXISFLIP_I16, AXISFLIP_I32, AXISFLIP_F64};
    return types[below(types.size())];
  }

  void pick_options(bool common) {
    layout.type = static_cast<axisflip_type>(common ? common_type() : any_type());
    options.output_type = common ? common_type() : real_type();
    if (is(layout.type, detail::Kind::complex)) options.output_type = layout.type;
    options.flags = below(2) * AXISFLIP_CONJUGATE;
    if (options.output_type == AXISFLIP_F8_E4M3) options.flags |= below(2) * AXISFLIP_SATURATE;
    for (size_t axis = 0; axis < layout.shape.size(); ++axis) options.flip |= uint64_t{below(5) == 0} << axis;
    if (is(layout.type, detail::Kind::integer) && is(options.output_type, detail::Kind::integer)) return;
    if (below(3) == 0) options.beta = &one_;
    if (below(3) == 0) {
      options.alpha = &two_;
    } else if (below(2) == 0) {
      options.scale = scale.bytes.data();
      while (options.scale_type == AXISFLIP_BITS || options.scale_type == AXISFLIP_BOOL)
        options.scale_type = real_type();
      put_as(options.scale_type, scale.bytes.data(), 2);
    }
  }

  Memory resized(const Memory& memory, int type) const {
    const auto bytes = [&](int64_t old) { return old / static_cast<int64_t>(layout.element_bytes) * size_of(type); };
    const auto size = bytes(std::ssize(memory.bytes));
    return {std::vector<char>(size, '.'), bytes(memory.origin), bytes(memory.misalignment), std::vector<bool>(size)};
  }

  /// From an index, in elements.
  static int64_t place(const std::vector<int64_t>& index, const std::vector<int64_t>& shape,
                       const std::vector<int64_t>& strides) {
    int64_t at = 0;
    for (size_t axis = 0; axis < index.size(); ++axis)
      at = strides.empty() ? at * shape[axis] + index[axis] : at + index[axis] * strides[axis];
    return at;
  }

  /// No result passes 8, so every type holds it.
  static std::complex<double> number(int type, int64_t at, unsigned limit) {
    const auto value = (static_cast<uint32_t>(at) * 2654435761U >> 20U) % (type == AXISFLIP_BOOL ? 2 : limit);
    return {static_cast<double>(value), is(type, detail::Kind::complex) ? value + 1.0 : 0};
  }

  void define_element(int64_t from, int64_t to) {
    auto value = number(layout.type, from, 4);
    const auto old = number(options.output_type, to, 3);
    put_as(layout.type, &input.bytes[from], value);
    put_as(options.output_type, &output.bytes[to], old);
    if (options.flags != 0) value = std::conj(value);
    if (options.alpha != nullptr || options.scale != nullptr) value *= 2;
    put_as(options.output_type, &expected[to], options.beta != nullptr ? value + old : value);
    std::fill_n(input.owned.begin() + from, size_of(layout.type), true);
    std::fill_n(output.owned.begin() + to, size_of(options.output_type), true);
  }

  void define() {
    auto shape = layout.shape;
    auto index = shape;
    auto source = shape;
    std::ranges::transform(layout.axes, shape.begin(), [&](int axis) { return layout.shape[axis]; });
    const auto elements = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
    for (int64_t element = 0; element < elements; ++element) {
      int64_t rest = element;
      for (auto axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
        const int origin = layout.axes[axis];
        index[axis] = rest % shape[axis];
        source[origin] = ((options.flip >> origin) & 1U) != 0 ? shape[axis] - 1 - index[axis] : index[axis];
      }
      define_element(input.origin + place(source, layout.shape, layout.input_strides) * size_of(layout.type),
                     output.origin + place(index, shape, layout.output_strides) * size_of(options.output_type));
    }
  }

  std::mt19937 random_;
  axisflip_scalar one_{1, 0}, two_{2, 0};
};

}  // namespace axisflip::test
