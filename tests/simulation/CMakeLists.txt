# The real program with a test CUDA runtime. The linker takes the first definition of each function, so what is played
# here replaces the real one, and any other call of CUDA fails for want of a driver.
add_executable(simulated_gpuvet gpu_kernels.cpp kernels.cpp memory.cpp runtime.cpp world.cpp $<$<BOOL:${GPUVET_COVERAGE}>:coverage.cpp>)
target_link_libraries(simulated_gpuvet PRIVATE gpuvet_main test_support gpuvet_cli)
target_link_options(simulated_gpuvet PRIVATE LINKER:--allow-multiple-definition)
set_target_properties(simulated_gpuvet PROPERTIES ENABLE_EXPORTS ON)

function(simulated_library source name version)
  add_library(simulated_${source} SHARED ${source}.cpp)
  target_include_directories(simulated_${source} PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(simulated_${source} PRIVATE cuda_headers system_headers)
  set_target_properties(simulated_${source} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version})
endfunction()
simulated_library(cublaslt cublasLt 12)
simulated_library(nccl nccl 2)
simulated_library(verbs ibverbs 1)
