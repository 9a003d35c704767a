// The real worker, with two checks of node scope in place of the catalog.
#include <unistd.h>

#include "base/text.hpp"
#include "os/files.hpp"
#include "worker/worker.hpp"

namespace gpuvet::test {
namespace {

void read_number(checks::Context& context) {
  context.record_count("number", std::stod(os::read_file(context.command().root + "/number", 64)));
  context.record_count("cuda_loaded", contains(os::read_file("/proc/self/maps", 1U << 20U), "libcuda.so") ? 1 : 0);
}

void read_and_hang(checks::Context& context) {
  read_number(context);
  context.keep_result();
  sleep(120);
}

checks::Check host_check(const char* id, void (*run)(checks::Context&)) {
  return {{.id = id,
           .scope = Scope::node,
           .metrics = {{"number", "count", Better::neither}, {"cuda_loaded", "count", Better::neither}}},
          run};
}

}  // namespace
}  // namespace gpuvet::test

int main() try {
  using namespace gpuvet::test;
  return gpuvet::worker::serve({host_check("host.read", read_number), host_check("host.hang", read_and_hang)});
} catch (const std::exception&) {
  return 1;
}
