// NVIDIA's installers for x86-64.
#pragma once

#include <string>
#include <vector>

namespace gpuvet::toolkits {

constexpr const char* nvidia_downloads = "https://developer.download.nvidia.com/compute/cuda";

struct Installer {
  std::string url;
  /// Empty where it is not known.
  std::string sha256;
};

/// Whether it looks like "12.4.1", "12.4" or "11.0.1..11.8.0".
bool names_releases(const std::string& argument);
/// Throws InputError where that is no known release.
std::vector<Installer> installers_of(const std::string& range, const std::string& mirror);
/// Takes the SHA-256 from a fragment "#sha256=...", or from the table where the URL is NVIDIA's own.
Installer installer_at(const std::string& url);

}  // namespace gpuvet::toolkits
