#include "model/watch.hpp"

#include <gtest/gtest.h>

namespace gpuvet {
namespace {

/// A GPU that is active in every other sample, with a new process every 100 samples.
WatchUpdate update_number(int number) {
  const std::int64_t pid = 1 + number / 100;
  WatchUpdate update{
      .sample = {.seconds = 2, .gpus = {{.active = 100.0 * (number % 2), .pids = {pid}}}, .processes = {{.pid = pid}}}};
  if (number % 100 == 0) {
    update.processes = {{.pid = pid}};
    update.xids = {{.code = 13}};
    update.unread = {{"ranks", {}, "hidden"}};
  }
  return update;
}

TEST(Recording, StaysBoundedOverAWeekAndKeepsItsMeansAndItsLatestSamples) {
  constexpr int updates = 7 * 24 * 3600 / 2;
  Recording recording;
  for (int number = 0; number < updates; ++number) recording.add(update_number(number), 2.0 * (number + 1));

  ASSERT_EQ(recording.samples.size(), Recording::most_samples);
  EXPECT_EQ(recording.processes.size(), Recording::most_processes);
  EXPECT_NE(recording.find_process(recording.samples.back().processes.at(0).pid), nullptr);
  EXPECT_EQ(recording.xids.size(), 1);
  EXPECT_EQ(recording.xids.at(0).count, updates / 100);
  EXPECT_EQ(recording.unread.size(), 1);
  double seconds = 0;
  double active = 0;
  for (const auto& sample : recording.samples) {
    seconds += sample.seconds;
    active += sample.seconds * sample.gpus.at(0).active.value_or(0);
    EXPECT_DOUBLE_EQ(sample.at, seconds);
    EXPECT_LT(sample.seconds, 2 * 3600);
    EXPECT_EQ(sample.processes.size(), 1);
  }
  EXPECT_NEAR(active / seconds, 50, 0.1);
  EXPECT_EQ(recording.samples.at(Recording::most_samples - Recording::unmerged_samples).seconds, 2);
}

}  // namespace
}  // namespace gpuvet
