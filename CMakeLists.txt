cmake_minimum_required(VERSION 3.22)
project(fusecl VERSION 0.1.0 DESCRIPTION "Fused neural network inference on OpenCL" LANGUAGES C CXX)

option(FUSECL_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FUSECL_BUILD_CLI "Build the fusecl program" ${PROJECT_IS_TOP_LEVEL})
option(FUSECL_BUILD_PYTHON "Build the Python package, which needs nanobind" OFF)
option(FUSECL_WITH_ONNX "Read ONNX models, which needs protobuf and ONNX's messages" ON)
option(FUSECL_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(FUSECL_SANITIZER "" CACHE STRING "With Clang: address, which adds UBSan and the fuzzers, or thread")
# Those who only use fusecl want the quickest whole build, and those who edit it the quickest rebuild.
string(COMPARE NOTEQUAL "${PROJECT_SOURCE_DIR}" "${CMAKE_SOURCE_DIR}" is_dependency)
option(FUSECL_UNITY_BUILD "Compile each folder as one translation unit" ${is_dependency})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# -O3 compiles more slowly and gains nothing: the time is spent in the kernels.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${FUSECL_WARNINGS_AS_ERRORS}>:-Werror>)

if(FUSECL_SANITIZER)
  include(cmake/sanitizers.cmake)
endif()
include(cmake/dependencies.cmake)
include(cmake/unity.cmake)

add_library(fusecl SHARED)
add_library(fusecl::fusecl ALIAS fusecl)
target_compile_features(fusecl PUBLIC cxx_std_20)
target_compile_definitions(fusecl PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_include_directories(fusecl PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fusecl PRIVATE OpenCL::OpenCL Threads::Threads fmt::fmt)
# Clang leaves a sanitizer's runtime for the program to bring.
if(NOT FUSECL_SANITIZER)
  target_link_options(fusecl PRIVATE LINKER:--no-undefined)
endif()
# Before 1.0, a minor version may break the interface.
set_target_properties(fusecl PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# Adds every source under the calling folder to the library.
function(fusecl_add_sources)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  target_sources(fusecl PRIVATE ${sources})
endfunction()

add_subdirectory(utils)
add_subdirectory(graph)
add_subdirectory(kernels)
add_subdirectory(framework)
add_subdirectory(frontends)
fusecl_compile_by_folder(fusecl)

if(FUSECL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  fusecl_compile_by_folder(fusecl_tests)
endif()

if(FUSECL_BUILD_CLI)
  add_subdirectory(frontends/cli)
  fusecl_compile_by_folder(fusecl_cli)
endif()

if(FUSECL_BUILD_PYTHON)
  add_subdirectory(frontends/python)
  fusecl_compile_by_folder(fusecl_python)
endif()

if(SKBUILD)
  include(cmake/wheel.cmake)
else()
  include(cmake/install.cmake)
endif()
