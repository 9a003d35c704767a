#include <algorithm>

#include "base/codec.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "doctor/examine.hpp"
#include "doctor/rules/rules.hpp"
#include "doctor/text.hpp"
#include "verdict/judge.hpp"

namespace gpuvet::cli {
namespace {

struct DoctorFlags {
  std::string target, format = "text", sysroot = "/", timeout = "120s";
  std::optional<std::string> arch, driver;
  bool strict = false, run = false;
};

/// "90", "9.0" and "sm_90a" are the same.
int parse_capability(const std::string& given) {
  auto digits = lower(trim(given));
  if (digits.starts_with("sm_")) digits.erase(0, 3);
  if (digits.ends_with('a') || digits.ends_with('f')) digits.pop_back();
  std::erase(digits, '.');
  if (digits.size() < 2 || digits.size() > 3 || digits.find_first_not_of("0123456789") != std::string::npos ||
      std::stoi(digits) < 30) {
    throw InputError("--arch: \"" + given + "\" is no compute capability, such as 90, 9.0 or sm_90");
  }
  return std::stoi(digits);
}

int doctor_command(const DoctorFlags& flags) {
  doctor::DoctorOptions options{flags.target, flags.sysroot, {},
                                flags.driver, flags.run,     parse_seconds(flags.timeout, "--timeout")};
  if (flags.arch) options.capability = parse_capability(*flags.arch);
  if (flags.driver && (flags.driver->find_first_not_of("0123456789.") != std::string::npos ||
                       CudaVersion::of(*flags.driver).major < 9)) {
    throw InputError("--driver: \"" + *flags.driver +
                     "\" is neither a driver's version, such as 550.54, nor its CUDA's, such as 12.4");
  }
  const auto environment = doctor::judge(doctor::examine(options));
  print(flags.format == "json" ? dump(encode(environment), 2) + "\n" : doctor::doctor_text(environment, use_colour()));
  return verdict::exit_status(environment.judgement.verdict, flags.strict);
}

}  // namespace

CommandSpec describe_doctor() {
  const auto flags = std::make_shared<DoctorFlags>();
  CommandSpec command("doctor", "Say which CUDA is loaded, and whether it will work",
                      [flags] { return doctor_command(*flags); });
  command.add(
      "TARGET", flags->target, "",
      "A program, a library, a Python environment or a process id; otherwise the active environment, or this shell");
  command.add("--run", flags->run, "Also import each framework in a child, and run one small kernel");
  command.add("--timeout", flags->timeout, "TIME", "The longest that each child of --run may take");
  command.add("--arch", flags->arch, "SM", "Check against this GPU, such as sm_90");
  command.add("--driver", flags->driver, "VERSION",
              "Check against this driver, such as 550.54, or its CUDA, such as 12.4");
  add_format_flag(command, flags->format, {"text", "json"});
  add_strict_flag(command, flags->strict);
  add_sysroot_flag(command, flags->sysroot);
  command.examples = {{"Check whether a Python environment can use this GPU", "gpuvet doctor .venv"}};
  return command;
}

}  // namespace gpuvet::cli
