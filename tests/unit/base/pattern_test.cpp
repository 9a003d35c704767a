#include "base/pattern.hpp"

#include <gmock/gmock.h>
#include <random>

namespace gpuvet {
namespace {

TEST(Pattern, GivesNamedGroupsAndTheTextAroundTheMatch) {
  const Pattern pattern{R"(Xid (?P<code>\d+)|SXid=(?P<code>\w+))"};
  const auto match = pattern.search("a \xff SXid=1f, Fatal");
  ASSERT_TRUE(match);
  EXPECT_EQ(match["code"], "1f");
  EXPECT_EQ(match.integer("code", 16), 31);
  EXPECT_EQ(match.integer("code"), std::nullopt);
  EXPECT_EQ(match.before(), "a \xff ");
  EXPECT_EQ(match.after(), ", Fatal");
  EXPECT_FALSE(pattern.search("Xid"));
}

TEST(Pattern, RefusesAnInvalidExpression) { EXPECT_THROW(Pattern("(").found_in(""), std::logic_error); }

TEST(PatternSet, AgreesWithItsPatternsOneByOne) {
  const PatternSet set({"fallen off", "(?i)NVRM: .*xid", R"(^\d+$)", "error|ok", "(?:fatal|corrected) error \\d"});
  EXPECT_THAT(set.unfiltered(), testing::ElementsAre(2, 3));
  const std::vector<std::string> words{"fallen off", "nvrm: ", "XID", "12", "fatal", "corrected", " error ", "ok", " "};
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string line;
    for (auto count = random() % 5; count > 0; --count) line += words[random() % words.size()];
    std::vector<std::size_t> expected;
    for (std::size_t index = 0; index < 5; ++index) {
      if (set[index].found_in(line)) expected.push_back(index);
    }
    EXPECT_EQ(set.matching(line), expected) << line;
  }
}

}  // namespace
}  // namespace gpuvet
