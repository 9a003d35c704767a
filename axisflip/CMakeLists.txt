cmake_minimum_required(VERSION 3.22)
project(axisflip VERSION 0.2.0 LANGUAGES CXX)

option(AXISFLIP_CUDA "Build the GPU kernels, where there is a CUDA compiler" ON)
option(AXISFLIP_PYTHON "Build the Python module" OFF)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
find_package(Threads REQUIRED)
if(AXISFLIP_CUDA)
  include(cmake/find_nvcc.cmake)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
    find_package(CUDAToolkit 12.0 REQUIRED)
  else()
    message(WARNING "nvcc was not found, so axisflip is built for the CPU alone.")
    set(AXISFLIP_CUDA OFF)
  endif()
endif()
include(cmake/compile_options.cmake)

# gpuvet and the Python module link this, so that each stays one file.
add_library(axisflip_static STATIC
  src/api.cpp src/batch.cpp src/cost_model.cpp src/direct_choice.cpp src/direct_layout.cpp src/direct_spread.cpp
  src/exchange.cpp src/planner.cpp src/problem.cpp src/queue.cpp src/scaling.cpp src/traits.cpp
  src/tile_banks.cpp src/tile_grid.cpp src/tile_layout.cpp src/tile_search.cpp src/tile_shape.cpp src/tile_space.cpp)
target_include_directories(axisflip_static PUBLIC include PRIVATE src)
target_link_libraries(axisflip_static PUBLIC Threads::Threads)
set_target_properties(axisflip_static PROPERTIES CXX_VISIBILITY_PRESET hidden)
# Optimised whatever the build type. Every CPU target rounds alike, and the compiler may vectorise the half types.
if(NOT GPUVET_SANITIZE)
  target_compile_options(axisflip_static PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O2>)
endif()
target_compile_options(axisflip_static PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-trapping-math>" "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-ftree-vectorize;-fvect-cost-model=dynamic>")

if(AXISFLIP_CUDA)
  target_sources(axisflip_static PRIVATE src/launch.cu)
  target_link_libraries(axisflip_static PUBLIC CUDA::cudart_static)
else()
  target_sources(axisflip_static PRIVATE src/no_cuda.cpp)
endif()

include(src/host/sources.cmake)
include(src/quantize/sources.cmake)

# A project that fetches axisflip may be building a wheel of its own.
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(python)
  return()
elseif(AXISFLIP_PYTHON)
  add_subdirectory(python)
endif()

file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(axisflip SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
add_library(axisflip::axisflip ALIAS axisflip)
target_link_libraries(axisflip PRIVATE -Wl,--whole-archive axisflip_static -Wl,--no-whole-archive)
target_link_options(axisflip PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map)
target_include_directories(axisflip INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(axisflip PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} SKIP_BUILD_RPATH ON)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/axisflip)
write_basic_package_version_file(axisflipConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS axisflip EXPORT axisflip)
install(EXPORT axisflip NAMESPACE axisflip:: FILE axisflipConfig.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/axisflipConfigVersion.cmake DESTINATION ${package_folder})
install(DIRECTORY include/ TYPE INCLUDE)
# Its paths start from the file's own place, so a tarball works wherever it is unpacked.
file(RELATIVE_PATH libraries_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/axisflip.pc.in axisflip.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/axisflip.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(AXISFLIP_CUDA)
  add_subdirectory(fit EXCLUDE_FROM_ALL)
endif()
if(GPUVET_TESTS)
  add_subdirectory(tests)
endif()
