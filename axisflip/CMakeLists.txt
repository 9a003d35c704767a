include(CMakePackageConfigHelpers)

# gpuvet links this, so that it stays one file.
add_library(axisflip_static STATIC
  src/api.cpp src/cost_model.cpp src/host.cpp src/launch.cu src/planner.cpp src/problem.cpp
  src/tile_layout.cpp src/tile_shape.cpp src/tile_space.cpp)
target_include_directories(axisflip_static PUBLIC include)
target_link_libraries(axisflip_static PUBLIC CUDA::cudart_static Threads::Threads)
set_target_properties(axisflip_static PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_compile_options(axisflip_static PRIVATE $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O2>)

file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(axisflip SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
add_library(axisflip::axisflip ALIAS axisflip)
target_link_libraries(axisflip PRIVATE -Wl,--whole-archive axisflip_static -Wl,--no-whole-archive)
target_link_options(axisflip PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map)
target_include_directories(axisflip INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(axisflip PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib SKIP_BUILD_RPATH ON)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/axisflip)
write_basic_package_version_file(axisflipConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS axisflip EXPORT axisflip)
install(EXPORT axisflip NAMESPACE axisflip:: FILE axisflipConfig.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/axisflipConfigVersion.cmake DESTINATION ${package_folder})
install(DIRECTORY include/ TYPE INCLUDE)

if(GPUVET_TESTS)
  add_subdirectory(tests)
endif()
