// The codec for the large structs of the model, compiled once for reports and for messages.
#pragma once

#include "base/codec.hpp"
#include "model/cluster.hpp"

namespace gpuvet {

extern template Json encode(const Node&);
extern template void decode(const Json&, Node&, const JsonPath&);
extern template Json encode(const Gpu&);
extern template void decode(const Json&, Gpu&, const JsonPath&);
extern template Json encode(const Result&);
extern template void decode(const Json&, Result&, const JsonPath&);
extern template Json encode(const Request&);
extern template void decode(const Json&, Request&, const JsonPath&);
extern template Json encode(const Incident&);
extern template void decode(const Json&, Incident&, const JsonPath&);
extern template Json encode(const ClusterNode&);
extern template void decode(const Json&, ClusterNode&, const JsonPath&);

}  // namespace gpuvet
