// The program's entry. The commands are listed in cli/catalog.cpp, and each has a file of its own.
#include <csignal>

#include "cli/command_spec.hpp"
#include "cli/terminal.hpp"
#include "render/layout.hpp"
#include "worker/worker.hpp"

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() == 1 && arguments[0] == "worker") return gpuvet::worker::serve();
    // A limit on the size of files then gives an error, as a full disk does, and the verdict is not lost.
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    const gpuvet::render::WidthLimit width(gpuvet::cli::terminal_columns());
    return gpuvet::cli::parse_and_run(gpuvet::cli::program_spec(), arguments);
  } catch (const std::exception& error) {
    gpuvet::cli::complain(error.what());
    return 2;
  }
}
