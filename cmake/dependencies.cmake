# Only the driver is needed at run time: all of these are header-only, loaded on demand, or static where they can be.
find_package(Threads REQUIRED)
find_package(CUDAToolkit 12.0 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
add_library(system_headers INTERFACE)
foreach(header CL/cl.h infiniband/verbs.h rapidjson/document.h toml++/toml.h sqlite3.h gelf.h archive.h curl/curl.h openssl/evp.h)
  string(MAKE_C_IDENTIFIER ${header}_FOLDER folder)
  find_path(${folder} ${header} REQUIRED)
  target_include_directories(system_headers SYSTEM INTERFACE ${${folder}})
endforeach()
find_library(PUGIXML_LIBRARY NAMES libpugixml.a pugixml REQUIRED)
find_library(ZLIB_LIBRARY NAMES libz.a z REQUIRED)
find_library(SQLITE_LIBRARY NAMES libsqlite3.a sqlite3 REQUIRED)
find_library(HWLOC_LIBRARY NAMES libhwloc.a hwloc REQUIRED)

# A toolkit's own nvml.h may be older than the calls that the health check makes, so a fetched one comes first.
find_path(nvml_folder nvml.h HINTS ${CMAKE_SOURCE_DIR}/.deps/nvml/nvidia/cu13/include ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CACHE REQUIRED)
foreach(header cublasLt nccl)
  find_path(${header}_FOLDER ${header}.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
endforeach()

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${nvml_folder} ${CUDAToolkit_INCLUDE_DIRS} ${cublasLt_FOLDER} ${nccl_FOLDER})

if(GPUVET_MPI_LIBRARY)
  add_library(MPI::MPI_CXX SHARED IMPORTED)
  set_target_properties(MPI::MPI_CXX PROPERTIES IMPORTED_LOCATION ${GPUVET_MPI_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${GPUVET_MPI_HEADERS} INTERFACE_COMPILE_DEFINITIONS OMPI_SKIP_MPICXX)
else()
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
endif()
