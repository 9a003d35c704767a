// A fact that may be unknown. It holds either a value or the reason why there is none.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "base/fields.hpp"

namespace gpuvet {

GPUVET_ENUM(Absence, not_read, not_supported, no_permission, gpu_lost, library_missing, symbol_missing, error)

/// Why a fact has no value.
struct Unknown {
  Absence kind = Absence::not_read;
  std::string detail;

  /// "no permission: reading it needs root". parse() is the inverse.
  std::string text() const;
  static Unknown parse(std::string_view text);
};

/// A value, or the reason for none.
template <class T>
class Reading {
 public:
  Reading() = default;
  Reading(T value) : value_(std::move(value)) {}
  Reading(Unknown why) : why_(std::move(why)) {}

  bool known() const { return value_.has_value(); }
  const T& operator*() const { return value_.value(); }
  const T* operator->() const { return &value_.value(); }
  T value_or(T fallback) const { return value_.value_or(std::move(fallback)); }
  const Unknown& why() const { return why_; }

  template <class F>
  Reading<std::decay_t<std::invoke_result_t<F, const T&>>> map(F convert) const {
    if (!value_) return why_;
    return convert(*value_);
  }

 private:
  std::optional<T> value_;
  Unknown why_;
};

using Text = Reading<std::string>;
using Count = Reading<std::int64_t>;
using Real = Reading<double>;
using Flag = Reading<bool>;

}  // namespace gpuvet
