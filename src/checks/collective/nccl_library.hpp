// Chooses a copy of NCCL that works on this GPU.
#pragma once

#include "os/library.hpp"

namespace gpuvet::checks {

/// As NCCL_VERSION() encodes it; 0 for a library that does not say.
int nccl_version_of(const os::Library& library);

/// The first copy that supports this compute capability, set up to work in a container. Throws Skip where there is
/// none.
os::Library load_nccl(int capability);

}  // namespace gpuvet::checks
