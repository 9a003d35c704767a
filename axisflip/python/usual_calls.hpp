#pragma once

#include <nanobind/nanobind.h>

namespace axisflip::python {

/// Adds the class UsualCalls, which _core.pyi describes.
void define_usual_calls(nanobind::module_& module);

}  // namespace axisflip::python
