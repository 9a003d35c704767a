// NVIDIA's containers of device code. Only their headers are read, so nothing is decompressed.
#pragma once

#include "hardware/compatibility.hpp"

namespace gpuvet::toolkits {

/// For .nv_fatbin, which holds containers back to back. Throws InputError where it does not.
void read_fatbins(std::string_view section, DeviceCode& code);

/// For other sections, where much of cuFFT's, cuBLASLt's and cuDNN's code is: takes what is a whole container.
void find_fatbins(std::string_view section, DeviceCode& code);

}  // namespace gpuvet::toolkits
