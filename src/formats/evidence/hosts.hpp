// Telling whether files are all of one machine. Judging several as one would put one host's fault on another's GPU.
#pragma once

#include "formats/evidence/parsed_output.hpp"

namespace gpuvet::formats {

/// Throws InputError, which points to `gpuvet compare`.
[[noreturn]] void refuse_several_hosts(const std::string& why);

/// The one host that the files name, if they name any. Throws InputError if they name several.
std::optional<std::string> one_host_of(const std::vector<FileEvidence>& files);

/// Throws InputError if the paths of the kernel logs in a folder name several hosts, as in gpu-001.txt and gpu-002.txt,
/// or gpu-001/dmesg and gpu-002/dmesg.
void check_paths_of_logs(const std::vector<std::string>& paths_within_folder);

}  // namespace gpuvet::formats
