# Chooses nvcc: CUDACXX, then the one on PATH, then the usual toolkit's.
if(NOT CMAKE_CUDA_COMPILER AND DEFINED ENV{CUDACXX})
  find_program(CMAKE_CUDA_COMPILER $ENV{CUDACXX} REQUIRED)
endif()
find_program(CMAKE_CUDA_COMPILER nvcc PATHS /usr/local/cuda/bin)

if(CMAKE_CUDA_COMPILER AND NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  set(architectures 75-real 80-real 86-real 89-real 90-real)
  if(known MATCHES sm_70)  # up to CUDA 12
    list(PREPEND architectures 70-real)
  endif()
  if(known MATCHES sm_120)  # from CUDA 12.8
    list(APPEND architectures 100-real 120-real)
  endif()
  # The PTX serves every newer GPU that has no code of its own here.
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} 80-virtual CACHE STRING "GPU architectures")
endif()
