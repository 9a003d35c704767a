#include "support/fuzz.hpp"

#include "render/text/report_text.hpp"
#include "support/evidence.hpp"

namespace gpuvet::test {
namespace {

TEST(Fuzz, EveryReaderOfEvidenceGivesAVerdictOrRefuses) {
  const std::vector<std::string> words{"\n",   ":",     "|",  "-1",  "99999999999999999999",
                                       "nan",  " ",     "\t", "(",   ")",
                                       "[",    "\x1b[", ",",  "N/A", "GPU 900",
                                       "\n\n", "1e308", "\r", "{",   "\"",
                                       "999"};
  for (const auto& name : os::list_folder(evidence_folder)) {
    SCOPED_TRACE(name);
    fuzz(
        evidence_file(name), words,
        [](std::string_view bytes) {
          EXPECT_TRUE(contains(render::report_text(judge_texts({bytes}), false), "Verdict"));
        },
        200, -1);
  }
}

}  // namespace
}  // namespace gpuvet::test
