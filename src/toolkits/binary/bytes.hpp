// Reads numbers from binary files.
#pragma once

#include <cstring>
#include <string_view>

namespace gpuvet::toolkits {

/// Little-endian, as every host of CUDA is. 0 past the end.
template <class T>
T number_at(std::string_view bytes, std::size_t offset) {
  T number{};
  if (offset <= bytes.size() && sizeof(T) <= bytes.size() - offset) std::memcpy(&number, &bytes[offset], sizeof(T));
  return number;
}

}  // namespace gpuvet::toolkits
