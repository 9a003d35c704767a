#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Unread, AnErrorInPlaceOfAVitalFactIsNoPass) {
  auto report = idle_server(1);
  report.node.gpus[0].ecc.remap_failed = Unknown{Absence::error, "unknown error"};
  EXPECT_THAT(findings_of(report), ElementsAre("warn health.unread 0"));
}

}  // namespace
}  // namespace gpuvet::test
