#include "verdict/unchecked_list.hpp"

#include <gmock/gmock.h>

namespace gpuvet::test {
namespace {

TEST(UncheckedList, ASubjectAndItsReasonStandOnceWithEachGpuOnce) {
  verdict::UncheckedList list;
  list.add({"ECC", {"b", "a"}, "no permission"});
  list.add_all({{"ECC", {"a"}, "not supported"}, {"ECC", {"c", "a"}, "no permission"}, {"log", {}, "no permission"}});
  ASSERT_EQ(list.all().size(), 3);
  EXPECT_THAT(list.all()[0].gpus, testing::ElementsAre("b", "a", "c"));
  EXPECT_THAT(list.all()[1].gpus, testing::ElementsAre("a"));
  EXPECT_EQ(list.all()[2].subject, "log");
}

}  // namespace
}  // namespace gpuvet::test
