#include "doctor/frameworks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gpuvet::doctor {
namespace {

constexpr std::array framework_table{
    // torch/__init__.py, _load_global_deps(), of 2.5 to 2.16.
    Framework{
        .title = "PyTorch",
        .packages = "torch pytorch",
        .cuda_file = "torch/version.py",
        .cuda_key = "cuda",
        .first = "torch/lib/libtorch_global_deps.so",
        .loads =
            "torch/_C.*so torch/lib/libtorch_cuda.so torch/lib/libtorch_cuda_linalg.so torch/lib/libcaffe2_nvrtc.so",
        .preloads = {{{"2.10", "cublasLt cublas cudnn nvrtc cudart cupti cufft nvJitLink cusparse cusolver nccl"},
                      {"2.6", "nvrtc nvJitLink"}}},
        .falls_back_to_wheels = true,
        .wants_gpu = true,
        .pip = "torch",
        .conda = "pytorch-gpu",
        .trial = "import torch\n"
                 "x = torch.ones(64, 64, device='cuda')\n"
                 "assert (x @ x + 1).sum().item() == 65 * 4096\n"
                 "x = x.view(1, 64, 8, 8)\n"
                 "assert torch.nn.functional.conv2d(x, x).item() == 4096\n"
                 "gpu = torch.cuda.get_device_name()"},
    // jax_plugins/xla_cuda12/__init__.py: _load_nvidia_libraries() and _check_cuda_versions().
    Framework{.title = "JAX",
              .packages = "jax jaxlib jax-cuda*",
              .loads = "jax_plugins/xla_cuda*/xla_cuda_plugin.so",
              .opens = "cudart cublas cudnn cufft cusolver cusparse cupti",
              .preloads = {{{"0.6.2", "cudart nvrtc cublas cublasLt nccl cupti cusparse cusolver cufft cudnn"}}},
              .checks_versions = true,
              .same_version = "jaxlib jax-cuda*",
              .wants_gpu = true,
              .pip = "jax[cuda{0}]",
              .conda = "jax jaxlib=*=*cuda*",
              .trial = "import jax\n"
                       "device = jax.devices('cuda')[0]\n"
                       "x = jax.numpy.ones((64, 64), device=device)\n"
                       "assert float((x @ x + 1).sum()) == 65 * 4096\n"
                       "gpu = device.device_kind"},
    // It compiles nearly every kernel with NVRTC. From 14 on, cuda-pathfinder looks in the wheels first.
    Framework{
        .title = "CuPy",
        .packages = "cupy-cuda* cupy",
        .cuda_file = "cupy/.data/_wheel.json",
        .cuda_key = R"("cuda")",
        .loads =
            "cupy_backends/cuda/libs/nvrtc.*so cupy_backends/cuda/libs/cublas.*so cupy_backends/cuda/libs/curand.*so "
            "cupy_backends/cuda/libs/cusolver.*so cupy_backends/cuda/libs/cusparse.*so cupy/cuda/cufft.*so",
        .opens = "nvrtc",
        .preloads = {{{"14", "nvrtc cublasLt cublas nvJitLink cufft curand cusparse cusolver"}}},
        .pip = "cupy-cuda{0}x[ctk]",
        .conda = "cupy",
        .trial = "import cupy\n"
                 "assert int((cupy.arange(4096) * 2).sum()) == 4095 * 4096\n"
                 "gpu = cupy.cuda.runtime.getDeviceProperties(0)['name'].decode()"},
    // The provider for TensorRT is optional. PyPI's builds are for CUDA 12 from 1.19, and for 13 from 1.27.
    Framework{.title = "ONNX Runtime",
              .packages = "onnxruntime-gpu",
              .loads = "onnxruntime/capi/libonnxruntime_providers_cuda.so",
              .preloads = {{{"1.21", "cublasLt cublas nvrtc curand cufft cudart cudnn"}}},
              .preload_call = "onnxruntime.preload_dlls()",
              .pip = "onnxruntime-gpu[cuda,cudnn]{1}",
              .before_cuda_13 = "<1.27",
              // The model is y = -x, for a vector of two floats.
              .trial =
                  "import numpy, onnxruntime as o\n"
                  "getattr(o, 'preload_dlls', int)()\n"
                  "model = bytes.fromhex('08073a320a0b0a017812017922034e65671201675a0f0a0178120a0a08080112040a020802'\n"
                  "                      '620f0a0179120a0a08080112040a0208024202100d')\n"
                  "session = o.InferenceSession(model, providers=['CUDAExecutionProvider'])\n"
                  "assert 'CUDAExecutionProvider' in session.get_providers(), 'it fell back to the CPU'\n"
                  "assert session.run(None, {'x': numpy.float32([1, 2])})[0].tolist() == [-1, -2]\n"
                  "gpu = 'CUDA device 0'"},
    // It bundles cuDNN's front library alone. Its converters import PyTorch.
    Framework{.title = "CTranslate2",
              .packages = "ctranslate2",
              .loads = "ctranslate2.libs/libctranslate2* ctranslate2/_ext.*so",
              .opens = "cublas",
              .imports_torch = true,
              .trial =
                  "import ctranslate2, numpy\n"
                  "assert ctranslate2.get_supported_compute_types('cuda')\n"
                  "x = ctranslate2.StorageView.from_array(numpy.float32([1, 2])).to_device(ctranslate2.Device.cuda)\n"
                  "x = x.to(ctranslate2.DataType.float16).to(ctranslate2.DataType.float32)\n"
                  "assert numpy.array(x.to_device(ctranslate2.Device.cpu)).tolist() == [1, 2]\n"
                  "gpu = 'CUDA device 0'"},
    // It chooses among its attention kernels by GPU.
    Framework{.title = "vLLM",
              .packages = "vllm",
              .loads = "vllm/_C.*so vllm/_C_stable*.so vllm/_moe_C*.so",
              .optional = "vllm/vllm_flash_attn/*.so",
              .imports_torch = true,
              .trial = "import torch\n"
                       "from vllm import _custom_ops\n"
                       "x, y = torch.full((2, 64), 2.0, device='cuda'), torch.empty(2, 64, device='cuda')\n"
                       "_custom_ops.rms_norm(y, x, torch.ones(64, device='cuda'), 0.0)\n"
                       "assert round(y.sum().item()) == 128\n"
                       "gpu = torch.cuda.get_device_name()"},
    Framework{.title = "llama.cpp",
              .packages = "llama-cpp-python",
              .loads = "llama_cpp/lib/libggml-cuda.so llama_cpp/lib/libllama.so"},
    // RAPIDS declares and links all that it needs.
    Framework{.title = "cuDF",
              .packages = "cudf-cu* cudf pylibcudf* libcudf*",
              .pip = "cudf-cu{0}",
              .conda = "cudf",
              .trial = "import cudf\nassert (cudf.Series([1, 2]) * 2).sum() == 6\ngpu = 'CUDA device 0'"},
    Framework{.title = "cuML",
              .packages = "cuml-cu* cuml libcuml*",
              .pip = "cuml-cu{0}",
              .conda = "cuml",
              .trial = "import cuml, numpy\n"
                       "assert cuml.KMeans(n_clusters=1).fit(numpy.float32([[1], [3]])).cluster_centers_[0, 0] == 2\n"
                       "gpu = 'CUDA device 0'"}};

struct NvidiaLibrary {
  std::string_view stem, wheel;
  /// How its SONAME ends in CUDA 11, 12 and 13.
  std::array<std::string_view, 3> ends;
};

constexpr int first_major = 11;
constexpr auto nvidia_libraries = std::to_array<NvidiaLibrary>({{"cudart", "cuda-runtime", {"11.0", "12", "13"}},
                                                                {"nvrtc", "cuda-nvrtc", {"11.2", "12", "13"}},
                                                                {"cupti", "cuda-cupti", {"11.8", "12", "13"}},
                                                                {"cublas", "cublas", {"11", "12", "13"}},
                                                                {"cublasLt", "cublas", {"11", "12", "13"}},
                                                                {"cufft", "cufft", {"10", "11", "12"}},
                                                                {"curand", "curand", {"10", "10", "10"}},
                                                                {"cusolver", "cusolver", {"11", "11", "12"}},
                                                                {"cusparse", "cusparse", {"11", "12", "12"}},
                                                                {"nvJitLink", "nvjitlink", {"", "12", "13"}},
                                                                {"nvjpeg", "nvjpeg", {"11", "12", "13"}},
                                                                {"nccl", "nccl", {"2", "2", "2"}},
                                                                {"cudnn", "cudnn", {"9", "9", "9"}}});

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

}  // namespace

std::span<const Framework> frameworks() { return framework_table; }

const Framework* framework_of(const UsedPackage& package) {
  const auto* found = std::ranges::find(framework_table, package.framework.value_or(""), &Framework::title);
  return found == framework_table.end() ? nullptr : found;
}

bool ships_with_torch(std::string_view package) { return package == "torchvision" || package == "torchaudio"; }

std::optional<std::string> soname_in(std::string_view stem, int cuda_major) {
  const auto* library = std::ranges::find(nvidia_libraries, stem, &NvidiaLibrary::stem);
  const auto place = static_cast<std::size_t>(cuda_major - first_major);
  if (library == nvidia_libraries.end() || place >= library->ends.size() || library->ends.at(place).empty())
    return std::nullopt;
  return fmt::format("lib{}.so.{}", stem, library->ends.at(place));
}

std::optional<int> cuda_major_of(std::string_view soname) {
  std::vector<int> majors;
  for (const auto& library : nvidia_libraries) {
    for (int major = first_major; major < first_major + std::ssize(library.ends); ++major) {
      if (soname_in(library.stem, major) == soname) majors.push_back(major);
    }
  }
  return majors.size() == 1 ? std::optional(majors[0]) : std::nullopt;
}

std::optional<std::string> wheel_with(std::string_view soname, int cuda_major) {
  if (soname.starts_with("libcudnn"))
    return fmt::format("nvidia-cudnn-cu{}=={}.*", cuda_major, soname.substr(soname.rfind('.') + 1));
  for (const auto& library : nvidia_libraries) {
    if (soname_in(library.stem, cuda_major) != soname) continue;
    // From CUDA 13 on, the toolkit's own wheels have no suffix.
    return cuda_major < 13 || library.stem == "nccl"
               ? fmt::format("nvidia-{}-cu{}", library.wheel, cuda_major)
               : fmt::format("nvidia-{}=={}.*", library.wheel, soname.substr(soname.rfind('.') + 1));
  }
  return std::nullopt;
}

std::vector<std::string> cudnn_parts(int major) {
  std::vector<std::string> parts;
  if (major == 8) parts = split("ops_infer cnn_infer adv_infer ops_train cnn_train adv_train", ' ');
  if (major == 9) parts = split("graph ops cnn adv engines_precompiled engines_runtime_compiled heuristic", ' ');
  for (auto& part : parts) part = fmt::format("libcudnn_{}.so", part);
  return parts;
}

std::optional<std::string> back_end_of(std::string_view soname) {
  // ggml_backend_load_all() in ggml-backend-reg.cpp, for llama.cpp and whisper.cpp.
  return soname.starts_with("libggml.so") ? std::optional("libggml-cuda*.so") : std::nullopt;
}

bool serves_few_gpus(std::string_view library) {
  return starts_with_any(library, {"libcusparseLt", "libcusolverMg", "libcutensor", "libcufile", "libtorch_nvshmem",
                                   "libcudnn_engines_runtime", "libcudnn_engines_tensor", "libcudnn_ext"});
}

bool is_torch_library(std::string_view name) {
  return starts_with_any(name, {"libtorch.", "libtorch_cpu", "libtorch_cuda", "libtorch_python", "libc10"});
}

bool is_torch_symbol(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return starts_with_any(symbol, {"aoti_torch_", "torch_", "THP"});
  // In a mangled name the outermost namespace comes first, after its length.
  return starts_with_any(symbol.substr(std::min(symbol.size(), symbol.find_first_of("123456789"))),
                         {"3c10", "4c10d", "2at", "5torch", "6caffe2", "8pybind116detail11type_casterIN2at"});
}

}  // namespace gpuvet::doctor
