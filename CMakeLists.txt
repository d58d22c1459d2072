cmake_minimum_required(VERSION 3.25)
project(Lantern VERSION 0.1.0 DESCRIPTION "Radiation hydrodynamics in a cylinder" LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

option(LANTERN_TESTS "Build the unit tests" OFF)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C HL)
find_package(yaml-cpp REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(MUPARSER_INCLUDE_DIR muParser.h REQUIRED)
find_library(MUPARSER_LIBRARY muparser REQUIRED)

add_library(lantern_options INTERFACE)
target_include_directories(lantern_options INTERFACE src)
target_compile_options(lantern_options INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -fno-math-errno>)
# From fmt 12 on, <fmt/core.h> declares fmt::format only on request.
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  target_compile_definitions(lantern_options INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()
target_link_libraries(lantern_options INTERFACE OpenMP::OpenMP_CXX)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "_kernels\\.cpp$|/src/backend/cuda/")
add_library(lantern_core STATIC ${sources})
target_include_directories(lantern_core SYSTEM PRIVATE ${MUPARSER_INCLUDE_DIR})
target_compile_definitions(lantern_core PUBLIC LANTERN_VERSION="${PROJECT_VERSION}")
target_link_libraries(lantern_core PUBLIC lantern_options MPI::MPI_CXX Threads::Threads HDF5::HDF5
                      ${HDF5_HL_LIBRARIES} fmt::fmt nlohmann_json::nlohmann_json ${MUPARSER_LIBRARY}
                      $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
include(cmake/Kernels.cmake)

file(GLOB commands CONFIGURE_DEPENDS app/*.cpp)
add_executable(lantern ${commands})
target_link_libraries(lantern PRIVATE lantern_core CLI11::CLI11)

if(LANTERN_TESTS)
  find_package(GTest REQUIRED)
  file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/*.cpp)
  add_executable(lantern_tests ${unit_tests})
  target_compile_definitions(lantern_tests PRIVATE LANTERN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(lantern_tests PRIVATE lantern_core GTest::gtest)
endif()

include(cmake/Install.cmake)
