// Every pattern matches its sample line, and no earlier row of its table takes that line away.
#include "formats/evidence/landmarks.hpp"

#include <gmock/gmock.h>

#include "formats/evidence/fault_signatures.hpp"

namespace gpuvet::formats {
namespace {

template <class Row>
void expect_each_row_to_take_its_sample(const PatternTable<Row>& table) {
  for (const auto& row : table.rows()) EXPECT_EQ(table.find(row.sample).row, &row) << row.sample;
}

TEST(Patterns, EachRowTakesItsSample) {
  expect_each_row_to_take_its_sample(kernel_message_table());
  expect_each_row_to_take_its_sample(landmarks());
  expect_each_row_to_take_its_sample(tool_errors());
  for (const auto& format : all_formats()) expect_each_row_to_take_its_sample(body_rules_of(format));
  for (const auto& start : output_starts().rows())
    EXPECT_EQ(output_starts().find(start.rule->sample).row, &start) << start.rule->sample;
  for (const auto& signature : fault_signatures().rows()) {
    EXPECT_TRUE(Pattern(signature.pattern).found_in(signature.sample)) << signature.sample;
    EXPECT_TRUE(looks_like_a_fault(signature.sample)) << signature.sample;
  }
}

TEST(Patterns, ThoseOfEveryLineHaveALiteral) {
  const auto& all = patterns_of_any_line();
  for (const auto index : all.unfiltered()) ADD_FAILURE() << all[index].expression();
}

TEST(Patterns, OrdinaryLinesDoNotLookLikeFaults) {
  for (const char* line :
       {"I saw no Xid 79 since the repair.", "$ dmesg | grep -i 'fallen off the bus'", "npm ERR! code ENOENT",
        "GPU 3 has had no fatal error", "GPU 0 uncorrectable errors: 0",
        "r8169 0000:03:00.0 eth0: RTL8168h/8111h, 00:00:5e:00:53:01, XID 541, IRQ 127", "DHCPACK (xid=0x3a)",
        "acpi PNP0A08:00: _OSC: platform does not support [AER]", "ERST: Error Record Serialization Table",
        "        DRAM Uncorrectable                : 0", "Xid 13 is a program's fault"})
    EXPECT_FALSE(looks_like_a_fault(line)) << line;
}

}  // namespace
}  // namespace gpuvet::formats
