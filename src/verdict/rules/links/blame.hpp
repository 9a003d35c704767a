// From faulty pairs to their cause.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace gpuvet::verdict {

/// The lesser name first.
using NamePair = std::pair<std::string, std::string>;

struct Culprit {
  /// One: it is faulty with nearly all its partners. Two: the link between them. More: every link is faulty.
  std::vector<std::string> names;
  std::set<NamePair> explains;
};

/// `measured` are all the pairs of one kind of link, and `faulty` some of them.
std::vector<Culprit> blame(std::set<NamePair> measured, std::set<NamePair> faulty);

}  // namespace gpuvet::verdict
