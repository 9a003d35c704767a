// Reads environment variables.
#pragma once

#include <cstdlib>
#include <string>

namespace gpuvet::os {

/// A variable of the environment; empty where it is not set.
inline std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace gpuvet::os
