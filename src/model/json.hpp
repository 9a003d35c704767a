// The codec for the large structs of the model, compiled once for reports and for messages.
#pragma once

#include "base/codec.hpp"
#include "base/decode.hpp"
#include "model/cluster.hpp"

namespace gpuvet {

extern template Json encode(const Node&);
extern template void decode(const JsonValue&, Node&, const JsonPath&);
extern template Json encode(const Gpu&);
extern template void decode(const JsonValue&, Gpu&, const JsonPath&);
extern template Json encode(const Result&);
extern template void decode(const JsonValue&, Result&, const JsonPath&);
extern template Json encode(const Request&);
extern template void decode(const JsonValue&, Request&, const JsonPath&);
extern template Json encode(const Incident&);
extern template void decode(const JsonValue&, Incident&, const JsonPath&);
extern template Json encode(const ClusterNode&);
extern template void decode(const JsonValue&, ClusterNode&, const JsonPath&);

}  // namespace gpuvet
