// Seeded mutations of small valid files. `make test PRESET=sanitize` runs them under ASan and UBSan.
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "base/text.hpp"
#include "toolkits/archive/makeself.hpp"
#include "toolkits/binary/fatbin.hpp"
#include "toolkits/remote/digest.hpp"

namespace gpuvet::test {
namespace {

/// The reader gets a buffer of just the input's size, so that reading past it shows. It must accept some and refuse
/// some.
void fuzz(const std::string& valid, const std::vector<std::string>& words,
          const std::function<void(std::string_view)>& read) {
  std::mt19937 random(11);
  int refused = 0;
  constexpr int trials = 20'000;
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
  EXPECT_GT(refused, trials / 50);
  EXPECT_LT(refused, trials - trials / 50);
}

TEST(Fuzz, FatbinReaders) {
  const std::string start("\x50\xed\x55\xba\x01\0\x10\0", 8);
  auto container = start + std::string(8 + 72, '\0');
  container[8] = 72;
  container[16] = 2;
  container[20] = 64;
  container[24] = 8;
  container[44] = 90;
  fuzz(container + container, {start, std::string(8, '\xff'), std::string(4, '\0')}, [](std::string_view input) {
    DeviceCode found;
    DeviceCode read;
    toolkits::find_fatbins(input, found);
    toolkits::read_fatbins(input, read);
    EXPECT_EQ(found, read);
  });
}

TEST(Fuzz, MakeselfReader) {
  const std::string valid =
      "#!/bin/sh\n# Makeself 2.1.4\nCRCsum=\"1219131554 0\"\nfilesizes=\"3 2\"\n\toffset=`head -n 5 \"$0\"`\nabcde";
  const auto payloads = toolkits::makeself_payloads(valid);
  ASSERT_EQ(payloads.size(), 2);
  EXPECT_EQ(toolkits::cksum_of(payloads[0].bytes), payloads[0].cksum);
  fuzz(valid, {"\nskip=", "18446744073709551615", "\n", "\"", "-1"}, [](std::string_view input) {
    const auto found = toolkits::makeself_payloads(input);
    EXPECT_EQ(found.back().bytes.end(), input.end());
    for (const auto& payload : found) toolkits::verify_payload(payload);
  });
}

}  // namespace
}  // namespace gpuvet::test
