// Collects the components, versions and sizes of one toolkit.
#pragma once

#include <functional>
#include <mutex>

#include "toolkits/toolkit.hpp"

namespace gpuvet::toolkits {

/// Makes a toolkit of its files, which may come in any order and from several threads.
class Collector {
 public:
  /// Whether add() needs this file's content. Paths are relative to the toolkit.
  static bool reads(const std::string& path);

  /// Throws InputError, naming the file, where a library is damaged.
  void add(const std::string& path, std::int64_t bytes, std::string_view content);

  Toolkit finish(ToolkitKind kind);

 private:
  /// In rising order of trust.
  enum class Source { file_name, package, header, version_file };
  struct Claim {
    Source source;
    std::string version;
  };

  void claim(const std::string& what, Source source, const std::string& version);
  void note_packages(const std::string& path);
  void note_text(const std::string& file, std::string_view content);

  std::mutex mutex_;
  Toolkit toolkit_;
  /// For each component, and for "release".
  std::map<std::string, Claim> claims_;
};

/// The versions in version.json or a redistributables' manifest, by component, with "release".
std::map<std::string, std::string> versions_in_json(std::string_view text);

}  // namespace gpuvet::toolkits
