// Error messages of one line, from nvidia-smi, the CUDA runtime and parallel shells.
#include "base/text.hpp"
#include "formats/evidence/reader.hpp"
#include "formats/evidence/words.hpp"
#include "formats/job/messages.hpp"

namespace gpuvet::formats {
namespace {

class ToolErrorReader : public Reader {
 public:
  using Reader::Reader;

  void read_corrupt_inforom(const Match& line) {
    add_gpu({.pci = address_in(line["pci"]), .board = {.inforom_corrupt = true}, .sources = std::vector{here()}});
  }

  void read_lost_gpu(const Match& line) {
    static const Pattern address{"(?P<pci>" + pci_address_pattern + ")"};
    // The newer form is "GPU6: 0000:BA:00.0", and the older "GPU0000:BA:00.0".
    const auto pci = address_in(address.search(line.after())["pci"]);
    if (contains(line.after(), "Permissions")) return read_error<IncidentKind::no_access>(line);
    if (!pci.known()) return read_error<IncidentKind::gpu_lost>(line);
    add_gpu({.pci = pci});
    add_incident(IncidentKind::gpu_lost, message_of(line), {own_gpu(0)});
  }

  void read_job_failure(const Match& line) {
    add_incident(IncidentKind::library_error, "a job failed, and gpuvet why can find the cause: " + message_of(line));
  }

  template <IncidentKind Kind>
  void read_error(const Match& line) {
    add_incident(Kind, message_of(line));
  }

 private:
  static std::string message_of(const Match& line) {
    return valid_utf8(trim(std::string(line.whole()).append(line.after().substr(0, 300))));
  }
};

Format with_job_failures(Format format) {
  for (const auto& message : job_failure_messages()) {
    format.rules.push_back(
        {Role::opening, std::string(message.pattern), message.sample, on<&ToolErrorReader::read_job_failure>});
  }
  return format;
}

}  // namespace

const Format& tool_errors_format() {
  using Errors = ToolErrorReader;
  // The ways in which the CUDA samples and PyTorch print an error's number. The numbers are those of cudaError_t.
  const auto cuda_error = [](const std::string& numbers) {
    return R"((?:cudaGetDevice\w+ returned |CUDA error at .* code=|cudaGetDeviceCount\(\).* Error ))" + numbers +
           R"(\b)";
  };
  static const Format format = with_job_failures(
      {"an error message",
       make_reader<Errors>,
       {{Role::opening, "WARNING: infoROM is corrupted at gpu (?P<pci>" + pci_address_pattern + ")",
         "WARNING: infoROM is corrupted at gpu 0000:3B:00.0", on<&Errors::read_corrupt_inforom>},
        {Role::opening, "Unable to determine the device handle for (?:GPU|gpu)",
         "Unable to determine the device handle for GPU6: 0000:BA:00.0: Unknown Error", on<&Errors::read_lost_gpu>},
        {Role::opening, "Failed to initialize NVML: Driver/library version mismatch",
         "Failed to initialize NVML: Driver/library version mismatch",
         on<&Errors::read_error<IncidentKind::driver_mismatch>>},
        {Role::opening, "Failed to initialize NVML: (?:Unknown Error|Insufficient Permissions|GPU access blocked)",
         "Failed to initialize NVML: Unknown Error", on<&Errors::read_error<IncidentKind::no_access>>},
        {Role::opening,
         R"(Failed to initialize NVML|NVIDIA-SMI has failed|NVIDIA-SMI couldn't find libnvidia-ml|No devices were found\W*$)"
         "|nvidia-smi: (?:command )?not found|Command 'nvidia-smi' not found",
         "NVIDIA-SMI has failed because it couldn't communicate", on<&Errors::read_error<IncidentKind::no_driver>>},

        {Role::opening, cuda_error("802") + "|system not yet initialized|(?i:SYSTEM_NOT_READY)\\b",
         "cudaGetDeviceProperties returned 802", on<&Errors::read_error<IncidentKind::fabric_not_ready>>},
        {Role::opening, cuda_error("(?:214|220)") + "|" + gpu_fault_pattern(),
         "CUDA error: uncorrectable ECC error encountered", on<&Errors::read_error<IncidentKind::gpu_error>>},
        {Role::opening, cuda_error("35"), "cudaGetDeviceCount returned 35",
         on<&Errors::read_error<IncidentKind::driver_too_old>>},
        {Role::opening, cuda_error("(?:3|30|38|46|100|101|209|304|803|804)") + R"(|cudaGetDevice\w+ returned \d+)",
         "cudaGetDeviceCount returned 100", on<&Errors::read_error<IncidentKind::cuda_unavailable>>},
        {Role::opening, cuda_error(R"(\d+)") + R"(|Cuda failure \S+\.cu:\d+: ')",
         "CUDA error at matrixMul.cu:160 code=719(cudaErrorLaunchFailure)",
         on<&Errors::read_error<IncidentKind::library_error>>},
        {Role::opening,
         "Error: Unable to complete diagnostic|Error: unable to establish a connection to the specified host",
         "Error: Unable to complete diagnostic for group 2.", on<&Errors::read_error<IncidentKind::library_error>>},

        // A host of a fleet that gave no output.
        {Role::opening,
         R"((?:pdsh@\S+|clush): (?P<host>[\w.-]+): (?:ssh exited with exit code 255|exited with exit code 255|command timeout))",
         "pdsh@head: node3: ssh exited with exit code 255", on<&Errors::read_error<IncidentKind::library_error>>},
        {Role::opening, R"(^ssh: (?:connect to host|Could not resolve hostname) )",
         "ssh: connect to host node3 port 22: Connection timed out",
         on<&Errors::read_error<IncidentKind::library_error>>}}});
  return format;
}

}  // namespace gpuvet::formats
