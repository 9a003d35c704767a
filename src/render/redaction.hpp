// Aliases for host names, serial numbers and UUIDs.
#pragma once

#include <map>
#include <string>

#include "model/cluster.hpp"
#include "model/comparison.hpp"

namespace gpuvet {

/// An alias is a hash of the name with a GPU's UUID, so a machine keeps its aliases from run to run, and they cannot be
/// guessed back. A host with no UUID is numbered.
class Redaction {
 public:
  void learn(const Node& node);
  void learn_host(const std::string& host, const std::string& salt);

  std::string apply(const std::string& text) const;
  Comparison apply(Comparison comparison) const;
  Report apply(Report report) const;

 private:
  std::string word_alias(const std::string& word) const;
  void remember(const std::string& secret, const std::string& alias);

  /// In lower case: secrets that are one word, and the few that are not.
  std::map<std::string, std::string, std::greater<>> words_, phrases_;
  int hosts_ = 0;
};

/// It knows the names in that report.
Redaction redaction_for(const Report& report);
Report redacted(const Report& report);
ClusterReport redacted(ClusterReport report);

}  // namespace gpuvet
