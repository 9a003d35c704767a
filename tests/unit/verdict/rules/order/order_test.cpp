#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Order, EachShortfallNamesItsOwnSubject) {
  auto report = idle_server(2);
  report.order = Order{.count = 2, .memory_gb = 80};
  EXPECT_THAT(findings_of(report), IsEmpty());
  report.order = Order{.count = 4, .memory_gb = 94};
  EXPECT_THAT(findings_of(report), ElementsAre("fail order.memory 0 1", "fail order.count"));
}

}  // namespace
}  // namespace gpuvet::test
