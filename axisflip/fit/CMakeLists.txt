add_library(axisflip_fitting STATIC fitting.cpp samples.cpp shapes.cpp timing.cpp)
target_include_directories(axisflip_fitting PUBLIC . ../src)
target_link_libraries(axisflip_fitting PUBLIC axisflip_static)

add_executable(axisflip_fit main.cpp)
target_link_libraries(axisflip_fit PRIVATE axisflip_fitting)
target_link_options(axisflip_fit PRIVATE -static-libstdc++ -static-libgcc)
