# Compiles each *_kernels.cpp once per target. The program picks a target when it starts, so one binary serves
# GPU nodes and CPUs of any age.
include(CheckLanguage)

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/*_kernels.cpp)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(simd_default avx2 avx512)
endif()
set(LANTERN_SIMD "${simd_default}" CACHE STRING "Instruction sets to build besides scalar: avx2, avx512")
set(flags_avx2 -mavx2 -mfma -DLANTERN_LANES=4)
set(flags_avx512 -mavx512f -mavx512dq -mavx512vl -mfma -DLANTERN_LANES=8)

# Scalar comes first, so that the linker takes its copy of any library function that several targets hold.
foreach(target scalar ${LANTERN_SIMD})
  string(TOUPPER ${target} name)
  target_compile_definitions(lantern_options INTERFACE LANTERN_HAS_${name})
  add_library(kernels_${target} OBJECT ${kernels})
  target_compile_definitions(kernels_${target} PRIVATE LANTERN_TARGET=${target})
  target_compile_options(kernels_${target} PRIVATE -ffp-contract=fast -fno-trapping-math ${flags_${target}})
  # By default GCC breaks only small structs up into registers.
  target_compile_options(kernels_${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=sra-max-scalarization-size-Ospeed=4096>)
  target_link_libraries(kernels_${target} PRIVATE lantern_options)
  target_sources(lantern_core PRIVATE $<TARGET_OBJECTS:kernels_${target}>)
endforeach()

option(LANTERN_CUDA "Build for the GPU if there is a CUDA toolkit" ON)
if(LANTERN_CUDA)
  check_language(CUDA)
endif()
if(LANTERN_CUDA AND CMAKE_CUDA_COMPILER)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Machine code for Ampere, which Ada runs too, and Hopper; PTX that the driver compiles for later cards.
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90 CACHE STRING "GPU architectures")
  endif()
  enable_language(CUDA)
  # CMake knows this flag only from 3.25.2.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  find_package(CUDAToolkit REQUIRED)
  foreach(kernel ${kernels})
    cmake_path(GET kernel STEM name)
    file(CONFIGURE OUTPUT cuda/${name}.cu CONTENT "#include \"${kernel}\"\n")
    list(APPEND cuda_kernels ${CMAKE_BINARY_DIR}/cuda/${name}.cu)
  endforeach()
  add_library(kernels_cuda OBJECT ${cuda_kernels})
  set_target_properties(kernels_cuda PROPERTIES CUDA_STANDARD 20)
  target_include_directories(kernels_cuda PRIVATE src)
  target_compile_definitions(kernels_cuda PRIVATE LANTERN_TARGET=cuda)
  target_compile_options(kernels_cuda PRIVATE --expt-relaxed-constexpr -lineinfo)
  target_compile_definitions(lantern_options INTERFACE LANTERN_HAS_CUDA)
  target_sources(lantern_core PRIVATE $<TARGET_OBJECTS:kernels_cuda> src/backend/cuda/device.cpp)
  target_link_libraries(lantern_core PRIVATE CUDA::cudart_static)
endif()
