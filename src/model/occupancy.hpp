// Who else is on a GPU. Utilisation is no sign of a user by itself: it lags behind a job that has just ended.
#pragma once

#include "model/gpu.hpp"

namespace gpuvet {

/// Whether the GPU draws a screen, so that it must keep some memory and run only short kernels.
bool drives_desktop(const Gpu& gpu);

/// The evidence that someone else is computing on the GPU, in words; empty where it is free.
std::optional<std::string> other_user(const Gpu& gpu);

}  // namespace gpuvet
