#include "formats/tar.hpp"

#include "support/fuzz.hpp"

namespace gpuvet::test {
namespace {

TEST(Fuzz, TarReader) {
  fuzz(formats::tar_of({{"a", "first"}, {"report.json", "second"}}, "folder"), {"77777777777", "-1", "ustar"},
       [](std::string_view bytes) {
         if (formats::file_in_tar(bytes, "report.json") != "second") throw InputError("it has no report");
       });
}

}  // namespace
}  // namespace gpuvet::test
