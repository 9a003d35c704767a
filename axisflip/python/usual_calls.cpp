// The part of _torch_usual.py that every call passes. In Python it would take a tenth of a small tensor's time more.
#include "usual_calls.hpp"

#include <string>
#include <unordered_map>

namespace axisflip::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

nb::str interned(const char* name) { return nb::steal<nb::str>(PyUnicode_InternFromString(name)); }

/// Whatever a move depends on, as bytes.
class Key {
 public:
  void add(int64_t number) { bytes.append(reinterpret_cast<const char*>(&number), sizeof(number)); }

  /// False for anything but a tuple or a list of ints. 1.0 and True equal 1, but are no axes.
  bool add_all(nb::handle numbers) {
    const bool is_tuple = PyTuple_Check(numbers.ptr());
    if (!is_tuple && !PyList_CheckExact(numbers.ptr())) return false;
    const auto count = is_tuple ? PyTuple_Size(numbers.ptr()) : PyList_Size(numbers.ptr());
    add(count);
    for (Py_ssize_t place = 0; place < count; ++place) {
      PyObject* number = is_tuple ? PyTuple_GetItem(numbers.ptr(), place) : PyList_GetItem(numbers.ptr(), place);
      if (!PyLong_CheckExact(number)) return false;
      int overflow = 0;
      add(PyLong_AsLongLongAndOverflow(number, &overflow));
      if (overflow != 0) return false;
    }
    return true;
  }

  std::string bytes;
};

/// The places of the fields of a _Move that are read here.
constexpr size_t execute = 0, allocate = 1, shape = 2, strides = 3, dtype = 4, resource = 5, is_unusual = 6;

struct UsualCalls {
  nb::tuple plain_types;
  nb::callable remember, is_grad_enabled, record, mark_written;
  std::unordered_map<std::string, nb::tuple> moves{};
  struct {
    nb::str is_neg = interned("is_neg"), get_device = interned("get_device"), is_cpu = interned("is_cpu"),
            is_cuda = interned("is_cuda"), dtype = interned("dtype"), shape = interned("shape"),
            stride = interned("stride"), data_ptr = interned("data_ptr"), requires_grad = interned("requires_grad");
  } const name{};

  static bool is_true(const nb::object& answer) { return answer.ptr() == Py_True; }

  /// Adds a tensor to the key, and returns its address. Null for a tensor that needs the general path.
  nb::object describe(nb::handle tensor, Key& key) const {
    bool plain = false;
    for (const auto type : plain_types) plain |= tensor.type().is(type);
    if (!plain || is_true(tensor.attr(name.is_neg)())) return {};
    try {
      const auto device = nb::cast<int64_t>(tensor.attr(name.get_device)());
      if (!is_true(tensor.attr(device < 0 ? name.is_cpu : name.is_cuda))) return {};
      key.add(device);
      // PyTorch has one object for each dtype.
      key.add(reinterpret_cast<intptr_t>(tensor.attr(name.dtype).ptr()));
      if (!key.add_all(tensor.attr(name.shape)) || !key.add_all(tensor.attr(name.stride)())) return {};
      return tensor.attr(name.data_ptr)();
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_RuntimeError)) throw;
      return {};  // it is sparse or nested
    }
  }

  nb::object move_for(const Key& key, nb::handle tensor, nb::handle axes, nb::handle out) {
    constexpr size_t most_moves = 512;
    if (const auto found = moves.find(key.bytes); found != moves.end()) return found->second;
    auto move = remember(tensor, axes, out);
    if (moves.size() >= most_moves) moves.clear();
    if (!move.is_none()) moves.emplace(key.bytes, nb::cast<nb::tuple>(move));
    return move;
  }

  nb::object run(nb::handle tensor, nb::handle axes, nb::handle out) {
    Key key;
    key.bytes.reserve(256);
    const auto address = describe(tensor, key);
    if (!address) return nb::none();
    if (axes.is_none()) key.add(-1);
    if (!axes.is_none() && !key.add_all(axes)) return nb::none();
    const auto target = out.is_none() ? nb::none() : describe(out, key);
    if (!target) return nb::none();
    const auto found = move_for(key, tensor, axes, out);
    if (found.is_none()) return nb::none();
    const auto move = nb::borrow<nb::tuple>(found);
    if (!move[is_unusual].is_none() && is_true(move[is_unusual](tensor, out))) return nb::none();

    const bool recorded = is_true(tensor.attr(name.requires_grad)) && is_true(is_grad_enabled());
    if (out.is_none()) {
      if (recorded) return record(tensor, move);
      auto result = move[allocate](move[shape], move[strides], move[dtype]);
      move[execute](address, result.attr(name.data_ptr)(), move[resource]());
      return result;
    }
    if (recorded || is_true(out.attr(name.requires_grad))) return nb::none();
    try {
      move[execute](address, target, move[resource]());
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_ValueError)) throw;
      return nb::none();  // they overlap
    }
    mark_written(out);
    return nb::borrow(out);
  }
};

}  // namespace

void define_usual_calls(nb::module_& module) {
  nb::class_<UsualCalls>(module, "UsualCalls")
      .def(nb::init<nb::tuple, nb::callable, nb::callable, nb::callable, nb::callable>(), "plain_types"_a, "remember"_a,
           "is_grad_enabled"_a, "record"_a, "mark_written"_a)
      .def("run", &UsualCalls::run, nb::arg(), nb::arg().none(), nb::arg().none())
      .def("forget", [](UsualCalls& calls) { calls.moves.clear(); });
}

}  // namespace axisflip::python
