#pragma once

#include <filesystem>
#include <optional>

#include "model/cluster.hpp"

namespace gpuvet::cli {

/// Keeps the files under --out current. A disk that fills up mid-run must not cost the verdict.
class OutputFolder {
 public:
  /// With no folder it writes nothing. Throws where the folder cannot be written.
  explicit OutputFolder(std::optional<std::filesystem::path> folder, bool redact = false);

  /// These take judged reports.
  void save(const Report& report);
  void save(const ClusterReport& report);

  bool wanted() const { return folder_.has_value(); }
  /// The exit status, once any failure of the last save has been told.
  int conclude(int status) const;

 private:
  void write(const std::map<std::string, std::string>& files);

  std::optional<std::filesystem::path> folder_;
  bool redact_;
  bool saved_ = false;
  std::optional<std::string> failure_;
};

}  // namespace gpuvet::cli
