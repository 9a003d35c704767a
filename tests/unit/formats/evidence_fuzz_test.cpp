#include "formats/evidence/join.hpp"
#include "formats/tar.hpp"
#include "os/files.hpp"
#include "render/text/report_text.hpp"
#include "support/fuzz.hpp"
#include "verdict/judge.hpp"

namespace gpuvet::test {

namespace {

TEST(Fuzz, EveryReaderOfEvidenceGivesAVerdictOrRefuses) {
  const std::filesystem::path folder = GPUVET_SOURCE_DIR "/tests/evidence";
  const std::vector<std::string> words{
      "\n",  ":",       "|",    "-1",   "99999999999999999999", "nan", " ", "\t", "(", ")", "[", "\x1b[", ",",
      "N/A", "GPU 900", "\n\n", "1e308"};
  for (const auto& name : os::list_folder(folder)) {
    SCOPED_TRACE(name);
    fuzz(
        os::read_file(folder / name), words,
        [](std::string_view bytes) {
          formats::Sorter sorter;
          sorter.add(bytes);
          std::vector<formats::EvidenceFile> files;
          for (auto& host : sorter.finish()) files.push_back({"", std::move(host)});
          if (files.empty()) throw InputError("nothing in it is known");
          EXPECT_TRUE(contains(render::report_text(verdict::judge(formats::join_evidence(std::move(files))), false),
                               "Verdict"));
        },
        400, 0);
  }
}

TEST(Fuzz, TarReader) {
  fuzz(formats::tar_of({{"a", "first"}, {"report.json", "second"}}, "folder"), {"77777777777", "-1", "ustar"},
       [](std::string_view bytes) {
         if (formats::file_in_tar(bytes, "report.json") != "second") throw InputError("it has no report");
       });
}

}  // namespace

}  // namespace gpuvet::test
