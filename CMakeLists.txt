cmake_minimum_required(VERSION 3.22)

include(cmake/find_nvcc.cmake)
project(gpuvet VERSION 0.1.0 LANGUAGES CXX CUDA)

option(GPUVET_TESTS "Build the tests" OFF)
option(GPUVET_SANITIZE "Build host code with ASan and UBSan" OFF)

include(GNUInstallDirs)
include(cmake/compile_options.cmake)
include(cmake/dependencies.cmake)

enable_testing()
add_subdirectory(axisflip)
add_subdirectory(src)
if(GPUVET_TESTS)
  add_subdirectory(tests)
endif()
