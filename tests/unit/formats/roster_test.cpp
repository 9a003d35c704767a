#include "formats/roster.hpp"
#include <gmock/gmock.h>
#include "support/fuzz.hpp"

namespace gpuvet::formats {
namespace {

using testing::ElementsAre;

TEST(Roster, ExpandsHostListsAsSlurmDoes) {
  EXPECT_THAT(parse_roster("gpu[08-10,40]"), ElementsAre("gpu08", "gpu09", "gpu10", "gpu40"));
  EXPECT_THAT(parse_roster("n[9-10].example, login1"), ElementsAre("n9.example", "n10.example", "login1"));
  EXPECT_THAT(parse_roster("r[1-2]-n[01,03]"), ElementsAre("r1-n01", "r1-n03", "r2-n01", "r2-n03"));
  EXPECT_THAT(parse_roster("# rack 1\r\na\r\n\r\nb[1-2] # spare\r\n"), ElementsAre("a", "b1", "b2"));
}

TEST(Roster, RefusesWhatIsNoHostList) {
  for (const char* text :
       {"", "gpu[3-1]", "gpu[0-3", "gpu[]", "gpu[a-c]", "gpu[1--2]", "[gpus]", "a slots=8", "n[0-999999999]"})
    EXPECT_THROW(parse_roster(text), InputError) << text;
}

TEST(Roster, SurvivesDamage) {
  test::fuzz(
      "gpu[00-03,7]-x[1-2],login\nb\n", {"[", "]", ",", "-", "9", "\n", " "},
      [](std::string_view text) { parse_roster(text); }, 2000, 40);
}

}  // namespace
}  // namespace gpuvet::formats
