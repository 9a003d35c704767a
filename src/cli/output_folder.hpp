// The folder that --out names.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include "model/cluster.hpp"

namespace gpuvet::cli {

/// The hidden name, .NAME.previous, under which an output file of an earlier run is kept.
std::filesystem::path backup_of(const std::filesystem::path& file);

/// Keeps the files under --out current. A disk that fills up mid-run must not cost the verdict.
///
/// The files of an earlier run are kept as .NAME.previous until this run's are complete. They are then neither lost
/// nor mistaken for this run's, because gpuvet skips hidden files when it reads a folder.
class OutputFolder {
 public:
  /// With no folder it writes nothing. Throws where the folder cannot be written.
  explicit OutputFolder(std::optional<std::filesystem::path> folder, bool redact = false);

  /// These take judged reports.
  void save(const Report& report);
  void save(const ClusterReport& report);

  bool wanted() const { return folder_.has_value(); }
  /// Call it after the last save. Reports a failure of that save, and returns the exit status.
  int conclude(int status) const;

 private:
  void write(const std::map<std::string, std::string>& files);

  std::optional<std::filesystem::path> folder_;
  bool redact_;
  /// The files that this run has tried to write.
  std::set<std::string> names_;
  std::optional<std::string> failure_;
};

}  // namespace gpuvet::cli
