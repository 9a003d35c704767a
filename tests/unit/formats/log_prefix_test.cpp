#include "formats/log_prefix.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"

namespace gpuvet::formats {
namespace {

TEST(LogPrefix, ReadsTheDateInAnyLanguage) {
  for (const char* prefix : {"Oct 04 06:49:00 node1 kernel: ", "Okt  4 06:49:00 node1 kernel: [ 12.000000] ",
                             "812:oct. 04 06:49:00.123456 node1 kernel: ", "10月 04 06:49:00 node1 kernel: ",
                             "Alert: october 4 06:49:00 node1 kernel: "}) {
    const auto parsed = parse_log_prefix(prefix);
    EXPECT_EQ(time_text(parsed.date.value_or(0)), "2000-10-04T06:49:00Z") << prefix;
    EXPECT_EQ(parsed.host, "node1") << prefix;
    EXPECT_FALSE(parsed.has_year || parsed.from_program) << prefix;
  }
}

TEST(LogPrefix, ReadsTheFormsOfDmesg) {
  EXPECT_EQ(parse_log_prefix("[ 3600.500000][ T4711] ").since_boot, 3600.5);
  EXPECT_EQ(parse_log_prefix("6,3964,206500000,-;").since_boot, 206.5);
  EXPECT_EQ(parse_log_prefix("[Sun Feb 23 16:24:18 2025] ").date, parse_time("2025-02-23T16:24:18Z"));
  EXPECT_EQ(parse_log_prefix("kern  :warn  : 2024-11-15T12:02:03,470068-05:30 ").utc_offset_seconds, -19800);
}

TEST(LogPrefix, TellsAProgramFromTheKernel) {
  EXPECT_TRUE(parse_log_prefix("Nov 14 06:58:40 node1 monitor[77]: found ").from_program);
  EXPECT_FALSE(parse_log_prefix("Nov 14 06:58:40 node1 monitor[77]: [ 3600.412907] ").from_program);
}

TEST(LogPrefix, ReadsTheOutputOfDate) {
  for (const char* text :
       {"Thu Nov 14 19:00:02 UTC 2024", "Thu Nov 14 07:00:02 PM UTC 2024", "Thu 14 Nov 2024 07:00:02 PM CET"})
    EXPECT_EQ(parse_clock(text), parse_time("2024-11-14T19:00:02Z")) << text;
}

}  // namespace
}  // namespace gpuvet::formats
