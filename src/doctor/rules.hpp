#pragma once

#include "doctor/environment.hpp"

namespace gpuvet::doctor {

Environment judge(Environment environment);

}  // namespace gpuvet::doctor
