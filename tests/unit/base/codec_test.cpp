#include "base/codec.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <random>

#include "base/decode.hpp"

namespace gpuvet {
namespace {

struct CodecSample {
  std::optional<int> absent;
  Count unknown = Unknown{Absence::no_permission};
  std::vector<double> numbers;
  std::map<std::string, bool> empty;
  GPUVET_FIELDS(absent, unknown, numbers, empty)
};

TEST(Codec, ARecordKeepsItsLayout) {
  EXPECT_EQ(dump(encode(CodecSample{.numbers = {3, 0.25}}), 2), R"({
  "unknown": null,
  "unknown_reason": "no permission",
  "numbers": [
    3.0,
    0.25
  ],
  "empty": {}
})");
}

TEST(Codec, ADoubleLooksLikeOneAndWhatIsNotFiniteIsNull) {
  EXPECT_EQ(dump(encode(std::vector{-0.0, 1e-5, 1e21, 100.0, std::nan(""), HUGE_VAL}), -1),
            "[-0.0,1e-05,1e+21,100.0,null,null]");
}

TEST(Codec, EveryFiniteDoubleReadsBackExactly) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const auto number = std::bit_cast<double>(random());
    if (!std::isnormal(number)) continue;
    EXPECT_EQ(decoded<double>(parse_tree(dump(encode(number), -1))), number);
  }
}

TEST(Codec, ControlCharactersAreEscapedAndOtherTextIsNot) {
  const std::string text = "\n\x1b\x7f\u0080\u009b\u00a0\u00e9\u011b";
  const auto written = dump(encode(text), -1);
  EXPECT_EQ(written, "\"\\n\\u001B\\u007f\\u0080\\u009b\u00a0\u00e9\u011b\"");
  EXPECT_EQ(decoded<std::string>(parse_tree(written)), text);
}

TEST(Codec, AnyBytesGiveValidJson) {
  EXPECT_EQ(dump(encode(std::string("\x9b-\xc2")), -1), "\"\ufffd-\ufffd\"");
  std::mt19937 random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string bytes(trial % 9, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    EXPECT_EQ(decoded<std::string>(parse_tree(dump(encode(bytes), -1))), valid_utf8(bytes));
  }
}

}  // namespace
}  // namespace gpuvet
