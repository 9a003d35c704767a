// --redact: makes a result safe to post in public.
//
// It visits every text field of a result, including those that are added later, and keeps only the words that are known
// to be harmless. redaction/fields.cpp lists the fields that are treated otherwise.
#pragma once

#include <memory>
#include <string>

#include "model/cluster.hpp"
#include "model/comparison.hpp"

namespace gpuvet {

namespace redaction {
class Scrubber;
}

/// Gives each name the same alias in everything that it is applied to.
class Redaction {
 public:
  Redaction();

  /// Learns a host name and serial numbers that the result itself may not list.
  void learn(const Node& node);

  Report apply(Report report);
  ClusterReport apply(ClusterReport report);
  Comparison apply(Comparison comparison);
  /// For other files beside a result. Apply it to the result first, so that it knows the result's names.
  std::string apply(const std::string& text);

 private:
  std::shared_ptr<redaction::Scrubber> scrubber_;
};

template <class Result>
Result redacted(const Result& result) {
  return Redaction().apply(result);
}

}  // namespace gpuvet
