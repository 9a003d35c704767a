// Combining several observations of the same hardware. The worse one always stands, so that no fault is lost, and a
// log of hours takes no more memory than one sample.
#pragma once

#include <map>

#include "formats/evidence/parsed_output.hpp"

namespace gpuvet::formats {

/// Fills in what `kept` does not know.
template <class T>
void fill_in(T& kept, const T& more) {
  if constexpr (Record<T>) {
    [&]<std::size_t... Place>(std::index_sequence<Place...>) {
      (fill_in(std::get<Place>(kept.fields()), std::get<Place>(more.fields())), ...);
    }(std::make_index_sequence<std::tuple_size_v<decltype(kept.fields())>>());
  } else if constexpr (is_a<T, Reading>) {
    if (kept.known()) return;
    const bool has_a_reason = more.why().kind != Absence::not_read || !more.why().detail.empty();
    const bool is_an_error = more.why().kind == Absence::error || more.why().kind == Absence::gpu_lost;
    if (more.known() || is_an_error || (kept.why().kind == Absence::not_read && has_a_reason)) kept = more;
  } else if constexpr (is_a<T, std::optional>) {
    if (kept && more) fill_in(*kept, *more);
    if (!kept) kept = more;
  }
}

/// Adds those that `kept` lacks, up to a few.
void add_sources(std::optional<std::vector<Source>>& kept, const std::vector<Source>& more);
void merge_gpu(Gpu& kept, const Gpu& more);
/// Everything but the GPUs.
void merge_host_facts(Node& kept, const Node& more);

/// A list of outputs in which repeated runs of one command on the same GPUs are folded into one.
class OutputList {
 public:
  void add(ParsedOutput output);
  std::vector<ParsedOutput> take();
  std::size_t size() const { return outputs_.size(); }

 private:
  std::vector<ParsedOutput> outputs_;
  std::map<std::string, std::size_t> places_;
};

}  // namespace gpuvet::formats
