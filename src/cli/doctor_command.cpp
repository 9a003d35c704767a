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

}  // namespace

int doctor_command(const DoctorFlags& flags) {
  doctor::DoctorOptions options{flags.target, flags.sysroot, {}, flags.driver, flags.run, flags.timeout};
  if (flags.arch) options.capability = parse_capability(*flags.arch);
  if (flags.driver && (flags.driver->find_first_not_of("0123456789.") != std::string::npos ||
                       CudaVersion::of(*flags.driver).major < 9)) {
    throw InputError("--driver: \"" + *flags.driver +
                     "\" is neither a driver's version, such as 550.54, nor its CUDA's, such as 12.4");
  }
  const auto environment = doctor::judge(doctor::examine(options));
  print(flags.format == "json" ? dump(encode(environment), 2) + "\n" : doctor::doctor_text(environment, use_colour()));
  return verdict::exit_status(environment.verdict, flags.strict);
}

}  // namespace gpuvet::cli
