#include "support/findings.hpp"
#include "support/server.hpp"

namespace gpuvet::test {
namespace {

TEST(Sag, TheEndOfALongBurnIsHeldToItsStart) {
  auto report = server(1);
  std::vector<double> rates(40, 650);
  auto& burn = report.results.emplace_back(
      Result{.check = "burn", .gpus = {uuid(0)}, .seconds = 600, .metrics = {{.name = "tensor", .value = 650.0}}});
  std::fill(rates.begin() + 30, rates.end(), 630);
  burn.series = {{.name = "tensor", .y = rates}};
  EXPECT_THAT(findings_of(report), IsEmpty());
  std::fill(rates.begin() + 30, rates.end(), 500);
  burn.series = {{.name = "tensor", .y = rates}};
  EXPECT_THAT(findings_of(report), ElementsAre("warn burn.sagging 0"));
}

}  // namespace
}  // namespace gpuvet::test
