// What healthy GPUs have reached in gpuvet's own checks. Thresholds from these are tighter than those from published
// results. scripts/add_report.py writes the table, in measured.cpp, from the reports in tests/reports.
#pragma once

#include "hardware/gpus.hpp"

namespace gpuvet {

/// The lowest share of each peak that any healthy GPU of one model has reached.
struct MeasuredShares {
  /// As the driver gives them. Some names cover several models.
  std::string_view name;
  int multiprocessors = 0;
  double memory_gib = 0;
  bool ecc = false;

  MemoryShares memory;
  VectorTypes<double> vector;
  /// Its clocks in FP32 and in FP16 tensor work, as shares of its highest.
  double vector_clock = 0, tensor_clock = 0;
};

std::span<const MeasuredShares> measured_models();

}  // namespace gpuvet
