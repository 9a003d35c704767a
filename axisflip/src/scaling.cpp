#include "scaling.hpp"

#include "problem.hpp"

namespace axisflip::detail {

Scaling make_scaling(int type, const axisflip_options& options) {
  const auto refuse = [](const std::string& why) { throw Failure(AXISFLIP_BAD_ARGUMENT, why); };
  Scaling scaling{.type = type, .scale = options.scale, .scale_type = options.scale_type};
  if (options.alpha != nullptr) scaling.alpha = *options.alpha;
  if (options.beta != nullptr) scaling.beta = *options.beta;
  if (options.output_type != AXISFLIP_BITS) scaling.output_type = options.output_type;
  const auto& from = facts_of(type);
  const auto& to = facts_of(scaling.output_type);
  if ((options.flags & ~(AXISFLIP_CONJUGATE | AXISFLIP_SATURATE | AXISFLIP_IN_PLACE)) != 0) refuse("a flag is unknown");
  scaling.conjugate = (options.flags & AXISFLIP_CONJUGATE) != 0 && !from.is_real();
  scaling.saturate = (options.flags & AXISFLIP_SATURATE) != 0;
  if (scaling.moves_bits()) return scaling;

  if (from.kind == Kind::bits) refuse("alpha, beta, conversion and conjugation need a problem with a numeric type");
  if (scaling.output_type != type && !(from.is_real() && to.is_real()))
    refuse(std::string("there is no conversion from ") + from.name + " to " + to.name);
  if (from.is_real() && (scaling.alpha.imag != 0 || scaling.beta.imag != 0))
    refuse("alpha and beta must be real for a real type");
  if (scaling.computes() && from.kind == Kind::integer && to.kind == Kind::integer)
    refuse("alpha and beta need a floating type on one side");
  if (scaling.scale != nullptr) {
    const auto& scale = facts_of(scaling.scale_type);
    if (!scale.is_real()) refuse("the scale must have a real type");
    if (reinterpret_cast<uintptr_t>(scaling.scale) % scale.bytes != 0) refuse("the scale must be aligned to its size");
  }
  return scaling;
}

}  // namespace axisflip::detail
