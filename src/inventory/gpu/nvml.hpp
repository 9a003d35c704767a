// NVML, loaded on demand. Every call gives a reading, as any of them may be missing, refused or unsupported.
#pragma once

#include <nvml.h>

#include <array>
#include <atomic>
#include <mutex>
#include <optional>

#include "model/report.hpp"
#include "os/library.hpp"

// Names a function of nvml.h without linking to it.
#define NVML(function) \
  ::gpuvet::inventory::NvmlFunction<decltype(function)> { #function }

namespace gpuvet::inventory {

template <class Signature>
struct NvmlFunction {
  const char* name;
};

class Nvml {
 public:
  /// Loads and starts NVML, which can hang on a sick machine.
  Nvml();

  /// Why it did not start.
  const std::optional<Incident>& failure() const { return failure_; }

  /// The first answer of any call that said that a GPU is lost.
  const std::optional<Unknown>& loss() const { return loss_; }
  bool has_met_corrupt_inforom() const { return corrupt_inforom_; }

  /// Empty on success.
  template <class Signature, class... Args>
  std::optional<Unknown> call(NvmlFunction<Signature> function, Args... args) const {
    if (failure_) return unavailable_;
    auto* address = library_.find<Signature>(function.name);
    if (address == nullptr) return Unknown{Absence::symbol_missing, std::string("this driver has no ") + function.name};
    const auto status = address(args...);
    if (status == NVML_ERROR_CORRUPTED_INFOROM) corrupt_inforom_ = true;
    auto why = explain(status);
    if (why && why->kind == Absence::gpu_lost) std::call_once(lost_, [&] { loss_ = why; });
    return why;
  }

  /// For a function whose last argument receives a `T`.
  template <class T, class Signature, class... Args>
  Reading<T> get(NvmlFunction<Signature> function, Args... args) const {
    T value{};
    if (auto why = call(function, args..., &value)) return *why;
    return value;
  }

  template <class T = unsigned, class Signature, class... Args>
  Count count(NvmlFunction<Signature> function, Args... args) const {
    return get<T>(function, args...).map([](T value) { return static_cast<std::int64_t>(value); });
  }

  template <class Signature, class... Args>
  Flag enabled(NvmlFunction<Signature> function, Args... args) const {
    return get<nvmlEnableState_t>(function, args...).map([](auto state) { return state == NVML_FEATURE_ENABLED; });
  }

  /// For a function that ends with a buffer and its length.
  template <class Signature, class... Args>
  Text text(NvmlFunction<Signature> function, Args... args) const {
    std::array<char, 256> buffer{};
    if (auto why = call(function, args..., buffer.data(), static_cast<unsigned>(buffer.size() - 1))) return *why;
    return std::string(buffer.data());
  }

  /// One of the NVML_FI_ fields.
  Count field(nvmlDevice_t device, unsigned id, unsigned link = 0) const;

  /// Empty for success.
  std::optional<Unknown> explain(nvmlReturn_t code) const;

 private:
  os::Library library_;
  std::optional<Incident> failure_;
  Unknown unavailable_;
  mutable std::once_flag lost_;
  mutable std::optional<Unknown> loss_;
  mutable std::atomic<bool> corrupt_inforom_ = false;
};

/// A value that a call wrote through a pointer, unless the call failed.
template <class T, class Value>
Reading<T> unless(const std::optional<Unknown>& failure, const Value& value) {
  if (failure) return *failure;
  return static_cast<T>(value);
}

/// Fills in the driver's versions and the enclosures, and adds a blank GPU for each that NVML counts.
void read_driver(const Nvml& nvml, Node& node);

}  // namespace gpuvet::inventory
