#include <gtest/gtest.h>

#include "base/text.hpp"
#include "support/fuzz.hpp"
#include "toolkits/archive/makeself.hpp"
#include "toolkits/binary/fatbin.hpp"
#include "toolkits/remote/digest.hpp"

namespace gpuvet::test {
namespace {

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
