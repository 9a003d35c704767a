// What is known of each GPU model and architecture before one is looked at.
#pragma once

#include <optional>
#include <string_view>

namespace gpuvet {

/// The work of one multiprocessor in one clock. A multiply-add counts as two.
struct ClockRate {
/// 0 where the GPU lacks the type, or its rate is not known.
double operations = 0;
/// An unconfirmed rate is shown, and never fails a GPU.
bool confirmed = true;
};

/// A value for each metric of compute.vector.
template <class T>
struct VectorTypes {
T fp64{}, fp32{}, fp16{}, int32{};

T of(std::string_view type) const { return type == "fp64" ? fp64 : type == "fp32" ? fp32 : type == "fp16" ? fp16 : type == "int32" ? int32 : T{}; }
};

/// A value for each metric of compute.tensor. BF16 equals FP16.
template <class T>
struct TensorTypes {
T tf32{}, fp16{}, fp8{}, int8{}, fp64{};

T of(std::string_view type) const {
if (type == "fp16" || type == "bf16") return fp16;
return type == "tf32" ? tf32 : type == "fp8" ? fp8 : type == "int8" ? int8 : type == "fp64" ? fp64 : T{};
}
};

/// A value for each metric of memory.bandwidth.
struct MemoryShares {
double read = 0, write = 0, copy = 0, triad = 0;

double of(std::string_view kind) const { return kind == "read" ? read : kind == "write" ? write : kind == "copy" ? copy : kind == "triad" ? triad : 0; }
};

/// The shares of its peaks that a healthy card reached in gpuvet's own checks.
struct MeasuredShares {
MemoryShares memory;
VectorTypes<double> vector;
};

struct Architecture {
/// 90 for compute capability 9.0.
int capability = 0;
VectorTypes<ClockRate> vector;
/// Dense, with sums in FP32. Empty where they depend on the product.
TensorTypes<ClockRate> tensor;
/// One link, one way, after its coding; 0 where it is not known.
double nvlink_gb_per_s = 0;
/// The shares of the tensor rates that the built-in kernel was measured to reach.
TensorTypes<double> built_in;
/// Its full tensor rate needs tcgen05, which the built-in kernel does not use.
bool needs_tcgen05 = false;
};

/// How a product differs from its architecture.
struct GpuModel {
/// Its whole name, or else one word of it.
std::string_view name, word;
int capability = 0;
std::optional<TensorTypes<ClockRate>> tensor;
/// Its FP64 units are cut to a rate that is not published.
bool cut_fp64 = false;
/// Where some drivers give a wider one.
int bus_bits = 0;
bool sold_for_x8 = false;
/// Some of the NVLinks that it lists are never active.
bool cut_nvlinks = false;
std::optional<MeasuredShares> measured;
};

/// A blank model where no row fits. The capability is 0 where CUDA has not given it.
const GpuModel& gpu_model(std::string_view name, int capability);

/// With the rates of this product. All of them are 0 for an architecture that is not known.
Architecture architecture_of(std::string_view name, int capability);

/// Of a PCI device id. The driver could say too, but only by being loaded.
std::optional<int> capability_of_device(unsigned device);

bool is_geforce(std::string_view name);

}  // namespace gpuvet
