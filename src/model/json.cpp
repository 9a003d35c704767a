#include "model/json.hpp"

namespace gpuvet {

template Json encode(const Node&);
template void decode(const Json&, Node&, const JsonPath&);
template Json encode(const Gpu&);
template void decode(const Json&, Gpu&, const JsonPath&);
template Json encode(const Result&);
template void decode(const Json&, Result&, const JsonPath&);
template Json encode(const Request&);
template void decode(const Json&, Request&, const JsonPath&);
template Json encode(const Incident&);
template void decode(const Json&, Incident&, const JsonPath&);
template Json encode(const ClusterNode&);
template void decode(const Json&, ClusterNode&, const JsonPath&);

}  // namespace gpuvet
