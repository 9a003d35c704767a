// Written by scripts/add_report.py from the healthy reports of tests/reports/index.json. Do not edit.
#include "hardware/measured.hpp"

namespace gpuvet {

std::span<const MeasuredShares> measured_models() {
  // clang-format off
  static constexpr MeasuredShares rows[] = {
      {"NVIDIA H100 80GB HBM3", 132, 79, true, {0.956, 0.986, 0.904, 0.916}, {0.998, 0.991, 0.989, 0.998}, 1.000, 0.795},  // GPUs: 1
      {"NVIDIA H200", 132, 140, true, {0.959, 0.978, 0.891, 0.912}, {0.995, 0.989, 0.986, 0.996}, 0.992, 0.793},  // GPUs: 1
  };
  // clang-format on
  return rows;
}

}  // namespace gpuvet
