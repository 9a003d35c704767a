#pragma once

#include <map>
#include <set>

#include "model/finding.hpp"

namespace gpuvet::verdict {

/// The same subject with the same reason stands once, with all of its GPUs. A fleet may have tens of thousands.
class UncheckedList {
 public:
  void add(const Unchecked& more) {
    const auto [entry, is_new] = places_.try_emplace({more.subject, more.reason}, all_.size());
    if (is_new) all_.push_back({more.subject, {}, more.reason});
    for (const auto& gpu : more.gpus) {
      if (gpus_.emplace(entry->second, gpu).second) all_[entry->second].gpus.push_back(gpu);
    }
  }
  void add_all(const std::vector<Unchecked>& more) {
    for (const auto& one : more) add(one);
  }
  const std::vector<Unchecked>& all() const { return all_; }

 private:
  std::vector<Unchecked> all_;
  std::map<std::pair<std::string, std::string>, std::size_t> places_;
  std::set<std::pair<std::size_t, std::string>> gpus_;
};

}  // namespace gpuvet::verdict
