# Only the driver is needed at run time: all of these are header-only, static, or loaded on demand.
find_package(Threads REQUIRED)
find_package(CUDAToolkit 12.0 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
add_library(system_headers INTERFACE)
foreach(header CL/cl.h infiniband/verbs.h rapidjson/document.h toml++/toml.h gelf.h archive.h curl/curl.h openssl/evp.h)
  string(MAKE_C_IDENTIFIER ${header}_FOLDER folder)
  find_path(${folder} ${header} REQUIRED)
  target_include_directories(system_headers SYSTEM INTERFACE ${${folder}})
endforeach()
find_library(PUGIXML_LIBRARY libpugixml.a REQUIRED)
find_library(HWLOC_LIBRARY libhwloc.a REQUIRED)

# A toolkit's own nvml.h may be older than the calls that the health check makes, so a fetched one comes first.
find_path(NVML_FOLDER nvml.h HINTS ${CMAKE_SOURCE_DIR}/.deps/nvml/include ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
foreach(header cublasLt nccl)
  find_path(${header}_FOLDER ${header}.h HINTS ${CUDAToolkit_INCLUDE_DIRS} PATHS ${CMAKE_SOURCE_DIR}/.deps/cuda/include REQUIRED)
endforeach()

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${NVML_FOLDER} ${CUDAToolkit_INCLUDE_DIRS} ${cublasLt_FOLDER} ${nccl_FOLDER})
