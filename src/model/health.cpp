#include "model/health.hpp"

#include <utility>

namespace gpuvet {
namespace {

template <class Record>
void keep_larger(const Record& earlier, Record& later) {
  const auto keep = [](const auto& old, auto& now) {
    if (old.known() && (!now.known() || *old > *now)) now = old;
  };
  [&]<std::size_t... Place>(std::index_sequence<Place...>) {
    (keep(std::get<Place>(earlier.fields()), std::get<Place>(later.fields())), ...);
  }(std::make_index_sequence<std::tuple_size_v<decltype(later.fields())>>());
}

}  // namespace

Counters worse_of(const Counters& earlier, Counters later) {
  keep_larger(earlier.ecc, later.ecc);
  keep_larger(earlier.link_errors, later.link_errors);
  if (later.recovery_action.value_or(recovery::none) == recovery::none && earlier.recovery_action.known())
    later.recovery_action = earlier.recovery_action;
  if (earlier.active_nvlinks.known() && later.active_nvlinks.value_or(INT64_MAX) > *earlier.active_nvlinks)
    later.active_nvlinks = earlier.active_nvlinks;
  return later;
}

}  // namespace gpuvet
