// The checks that measure nothing: the verdict's rules apply them to the inventory.
#include "checks/context.hpp"

namespace gpuvet::checks {

Check health() {
  return {{.id = "health",
           .summary = "Identity, ECC, remapped rows, clock events and link width",
           .level = Level::passive,
           .scope = Scope::facts,
           .needs = {"NVML"}}};
}

Check software() {
  return {{.id = "software",
           .summary = "The kernel module, the driver's libraries and CUDA fit together",
           .level = Level::passive,
           .scope = Scope::node}};
}

}  // namespace gpuvet::checks
