#include "model/json.hpp"

namespace gpuvet {

template Json encode(const Node&);
template void decode(const JsonValue&, Node&, const JsonPath&);
template Json encode(const Gpu&);
template void decode(const JsonValue&, Gpu&, const JsonPath&);
template Json encode(const Result&);
template void decode(const JsonValue&, Result&, const JsonPath&);
template Json encode(const Request&);
template void decode(const JsonValue&, Request&, const JsonPath&);
template Json encode(const Incident&);
template void decode(const JsonValue&, Incident&, const JsonPath&);
template Json encode(const ClusterNode&);
template void decode(const JsonValue&, ClusterNode&, const JsonPath&);

}  // namespace gpuvet
