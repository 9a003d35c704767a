#include "checks/memory/alignment.hpp"

#include <type_traits>

#include "gpu/device.cuh"

namespace gpuvet::checks {
namespace {

template <int Bytes, int Alignment>
struct alignas(Alignment) CopiedElement {
  using Member = std::conditional_t<(Alignment < 4), unsigned char, unsigned>;
  Member members[Bytes / sizeof(Member)];
};

template <class Element>
__global__ void copy_elements_kernel(Element* to, const Element* from, std::size_t count) {
  if (const auto index = gpu::thread_number(); index < count) to[index] = from[index];
}

template <int Bytes, int Alignment>
bool copy_if_kind(ElementKind kind, gpu::View to, gpu::View from, cudaStream_t stream) {
  using Element = CopiedElement<Bytes, Alignment>;
  if (kind.bytes != Bytes || kind.alignment != Alignment) return false;
  const auto count = from.bytes / Bytes;
  copy_elements_kernel<<<gpu::blocks_for(count, 256), 256, 0, stream>>>(to.as<Element>(), from.as<Element>(), count);
  return true;
}

}  // namespace

void copy_elements(ElementKind kind, gpu::View to, gpu::View from, cudaStream_t stream) {
  for (const auto attempt : {copy_if_kind<1, 1>, copy_if_kind<2, 2>, copy_if_kind<4, 1>, copy_if_kind<4, 4>,
                             copy_if_kind<8, 4>, copy_if_kind<8, 8>, copy_if_kind<12, 4>, copy_if_kind<16, 4>,
                             copy_if_kind<16, 16>, copy_if_kind<32, 4>, copy_if_kind<32, 16>}) {
    if (attempt(kind, to, from, stream)) return gpu::check_launch();
  }
  throw std::logic_error("no kernel for this kind of element");
}

}  // namespace gpuvet::checks
