#include "doctor/python/trial.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "os/capture.hpp"
#include "toolkits/components.hpp"

namespace gpuvet::doctor {
namespace {

// The current folder is not searched for modules, and JAX is kept from taking most of the GPU's memory.
constexpr const char* trial_script = R"(import os, sys
sys.path[:] = filter(None, sys.path)
os.environ['XLA_PYTHON_CLIENT_PREALLOCATE'] = 'false'
names = {}
try:
    exec(sys.argv[1], names)
    print('\ngpuvet-ran', names['gpu'])
except BaseException as error:
    print('\ngpuvet-failed', type(error).__name__ + ':', ' '.join(str(error).split())[:400] or 'a wrong result')
with open('/proc/self/maps') as maps:
    for path in sorted({line[line.find('/'):].strip() for line in maps if '.so' in line}):
        print('gpuvet-mapped', path)
)";

}  // namespace

Trial run_trial(const Path& python, const Framework& framework, double most_seconds) {
  const auto child = os::capture({python, "-B", "-c", trial_script, std::string(framework.trial)}, most_seconds);
  Trial trial;
  std::string last;
  for (const auto& line : split(valid_utf8(child.output), '\n')) {
    const auto word = line.substr(0, line.find(' '));
    const auto rest = std::string(trim(line.substr(word.size())));
    if (word == "gpuvet-ran" || word == "gpuvet-failed") {
      trial = {word == "gpuvet-ran", rest};
    } else if (word != "gpuvet-mapped") {
      last = line;
    } else if (toolkits::is_cuda_name(Path(rest).filename().string()) &&
               Path(rest).filename().string().starts_with("lib")) {
      trial.mapped.push_back(rest);
    }
  }
  if (trial.outcome.empty()) {
    trial.outcome = (child.status ? fmt::format("Python ended with status {}", *child.status)
                                  : fmt::format("it did not end in {} s", most_seconds)) +
                    (last.empty() ? "" : ", after: " + last.substr(0, 400));
  }
  return trial;
}

}  // namespace gpuvet::doctor
