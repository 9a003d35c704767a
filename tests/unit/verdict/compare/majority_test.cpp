#include "verdict/compare/majority.hpp"
#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Majority, RarityFollowsTheCountOfTheCommonestValue) {
  verdict::Majority values;
  for (const char* value : {"b", "b", "b", "a", "a", "a", "c", "c", "d"}) values.add(value);
  EXPECT_THAT(values.commonest(), ElementsAre("a", "b"));
  EXPECT_EQ(values.rarity("b"), verdict::Rarity::tied);
  EXPECT_EQ(values.rarity("c"), verdict::Rarity::minority);
  EXPECT_EQ(values.rarity("d"), verdict::Rarity::rare);
  values.add("b");
  EXPECT_EQ(values.rarity("b"), verdict::Rarity::usual);
}

}  // namespace
}  // namespace gpuvet::test
