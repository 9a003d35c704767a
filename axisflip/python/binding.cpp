// axisflip._core: calls of the library between DLPack tensors. Python allocates, and picks device and stream.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <tuple>

#include "../src/types.hpp"
#include "axisflip.hpp"

namespace nb = nanobind;
using namespace nb::literals;
using axisflip::detail::facts_of;
using axisflip::detail::type_facts;

namespace {

using Input = nb::ndarray<nb::ro>;
using Output = nb::ndarray<>;
/// As axisflip._checks.Options.
using Options =
    std::tuple<int, int, std::complex<double>, std::complex<double>, int, uint64_t, std::optional<Input>, int>;

template <class Array>
bool on_gpu(const Array& array) {
  switch (array.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value: return false;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: return true;
    default: throw nb::type_error("axisflip works on the CPU and on CUDA devices only");
  }
}

template <class Array>
int64_t element_bytes(const Array& array) {
  const int bits = array.dtype().bits * array.dtype().lanes;
  if (bits == 0 || bits % 8 != 0) throw nb::type_error("elements must be whole bytes");
  return bits / 8;
}

template <class Array>
std::vector<int64_t> strides_of(const Array& array) {
  std::vector<int64_t> strides(array.stride_ptr(), array.stride_ptr() + array.ndim());
  // CuPy divides a negative byte stride by the element's size as if unsigned. Going back to bytes restores the sign.
  const int64_t size = element_bytes(array);
  for (auto& stride : strides) stride = static_cast<int64_t>(static_cast<uint64_t>(stride) * size) / size;
  return strides;
}

template <class Array>
void check_device(const Input& input, const Array& other, const char* message) {
  if (on_gpu(input) != on_gpu(other) || (on_gpu(input) && input.device_id() != other.device_id()))
    throw nb::value_error(message);
}

axisflip::Layout layout_of(const Input& input, const Output& output, std::vector<int> axes, int type, int output_type) {
  check_device(input, output, "out must be on the input's device");
  const size_t rank = input.ndim();
  bool fits =
      axes.size() == rank && output.ndim() == rank &&
      element_bytes(output) == (output_type == AXISFLIP_BITS ? element_bytes(input) : facts_of(output_type).bytes);
  for (size_t place = 0; fits && place < rank; ++place) {
    fits = static_cast<size_t>(axes[place]) < rank && output.shape(place) == input.shape(axes[place]);
  }
  if (!fits) throw nb::value_error("the output does not fit the input and the axes");
  return {{input.shape_ptr(), input.shape_ptr() + rank}, std::move(axes),   static_cast<axisflip_type>(type),
          static_cast<size_t>(element_bytes(input)),     strides_of(input), strides_of(output)};
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): frameworks give streams and addresses as numbers
void* as_pointer(uintptr_t number) { return reinterpret_cast<void*>(number); }

void execute(const Input& input, const Output& output, std::vector<int> axes, const std::optional<Options>& given,
             uintptr_t stream, int threads) {
  const auto [type, output_type, alpha, beta, flags, flip, scale, scale_type] =
      given.value_or(Options{AXISFLIP_BITS, AXISFLIP_BITS, 1, 0, 0, 0, std::nullopt, AXISFLIP_BITS});
  if (scale) check_device(input, *scale, "alpha must be on the input's device");
  const auto layout = layout_of(input, output, std::move(axes), type, output_type);
  const axisflip_scalar scalars[] = {{alpha.real(), alpha.imag()}, {beta.real(), beta.imag()}};
  // The CPU's vector kernels are faster through a temporary.
  const int in_place = on_gpu(input) ? AXISFLIP_IN_PLACE : 0;
  const axisflip_options options{
      output_type, flags | in_place, flip, &scalars[0], &scalars[1], scale ? scale->data() : nullptr, scale_type};

  const nb::gil_scoped_release released;
  if (on_gpu(input)) return axisflip::transform(layout, options, input.data(), output.data(), as_pointer(stream));
  axisflip::transform_host(layout, options, input.data(), output.data(), threads);
}

void execute_many(const std::vector<std::tuple<Input, Output, std::vector<int>>>& moves, uintptr_t stream,
                  int threads) {
  if (moves.empty()) return;
  const auto& first = std::get<Input>(moves.front());
  std::vector<axisflip::Layout> layouts;
  std::vector<axisflip_item> items;
  layouts.reserve(moves.size());
  items.reserve(moves.size());
  for (const auto& [input, output, axes] : moves) {
    check_device(first, input, "the arrays must be on one device");
    layouts.push_back(layout_of(input, output, axes, AXISFLIP_BITS, AXISFLIP_BITS));
    items.push_back({layouts.back().problem(), input.data(), output.data()});
  }

  const nb::gil_scoped_release released;
  if (on_gpu(first)) return axisflip::execute_many(items, as_pointer(stream));
  axisflip::execute_many_host(items, threads);
}

/// For a caller that knows its tensors' layout, and has only their addresses to give.
void define_plan(nb::module_& module) {
  using axisflip::Plan;
  using Numbers = std::vector<int64_t>;
  const auto create = [](Plan* place, const Numbers& shape, const std::vector<int>& axes, size_t element_bytes,
                         const Numbers& input_strides, const Numbers& output_strides) {
    new (place) Plan({shape, axes, AXISFLIP_BITS, element_bytes, input_strides, output_strides});
  };
  const auto on_device = [](const Plan& plan, uintptr_t input, uintptr_t output, uintptr_t stream) {
    plan.execute(as_pointer(input), as_pointer(output), as_pointer(stream));
  };
  const auto on_host = [](const Plan& plan, uintptr_t input, uintptr_t output, int threads) {
    plan.execute_host(as_pointer(input), as_pointer(output), threads);
  };
  nb::class_<Plan>(module, "Plan")
      .def("__init__", create)
      .def("execute", on_device, nb::call_guard<nb::gil_scoped_release>())
      .def("execute_host", on_host, nb::call_guard<nb::gil_scoped_release>());
}

void translate(const std::exception_ptr& thrown, void* overlap_error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const axisflip::Error& error) {
    switch (error.status) {
      case AXISFLIP_OVERLAP: return PyErr_SetString(static_cast<PyObject*>(overlap_error), error.what());
      case AXISFLIP_CUDA_ERROR: return PyErr_SetString(PyExc_RuntimeError, error.what());
      case AXISFLIP_NO_RESOURCES: return PyErr_SetString(PyExc_MemoryError, error.what());
      default: return PyErr_SetString(PyExc_ValueError, error.what());
    }
  }
}

}  // namespace

NB_MODULE(_core, module) {
  PyObject* overlap_error = PyErr_NewException("axisflip._core.OverlapError", PyExc_ValueError, nullptr);
  module.attr("OverlapError") = nb::handle(overlap_error);
  nb::register_exception_translator(translate, overlap_error);

  nb::dict types;
  for (int type = AXISFLIP_BITS + 1; type < std::ssize(type_facts); ++type) types[type_facts[type].name] = type;
  module.attr("NUMERIC_TYPES") = types;
  module.attr("CONJUGATE") = int{AXISFLIP_CONJUGATE};
  module.attr("SATURATE") = int{AXISFLIP_SATURATE};
  module.attr("HAS_CUDA") = AXISFLIP_HAS_CUDA != 0;

  nb::set_leak_warnings(false);  // remembered plans last as long as the interpreter
  define_plan(module);
  module.def("execute", execute, "input"_a, "output"_a, "axes"_a, "options"_a.none(), "stream"_a, "threads"_a);
  module.def("execute_many", execute_many, "moves"_a, "stream"_a, "threads"_a);
  module.def("host_target", axisflip_host_target, "The name of the vector instructions that the CPU path uses.");
}
