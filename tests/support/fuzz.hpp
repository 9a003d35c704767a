// Seeded mutations of small valid files. `make test PRESET=sanitize` runs them under ASan and UBSan.
#pragma once

#include <gtest/gtest.h>
#include <functional>
#include <random>
#include "base/text.hpp"

namespace gpuvet::test {

/// The reader gets a buffer of just the input's size, so that reading past it shows. It must accept, and refuse, more
/// than `rarest`.
inline void fuzz(const std::string& valid, const std::vector<std::string>& words,
                 const std::function<void(std::string_view)>& read, int trials = 20'000, int rarest = 400) {
  std::mt19937 random(11);
  int refused = 0;
  for (int trial = 0; trial < trials; ++trial) {
    auto input = valid;
    for (auto changes = 1 + random() % 3; changes > 0 && !input.empty(); --changes) {
      const auto at = random() % input.size();
      const auto& word = words[random() % words.size()];
      const auto kind = random() % 8;
      if (kind == 0) input.resize(at);
      if (kind == 1) input.insert(at, word);
      if (kind > 1)
        input.replace(at, kind < 5 ? word.size() : 1, kind < 5 ? word : std::string(1, static_cast<char>(random())));
    }
    const std::vector<char> exact(input.begin(), input.end());
    try {
      read({exact.data(), exact.size()});
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, rarest);
  EXPECT_LT(refused, trials - rarest);
}

}  // namespace gpuvet::test
