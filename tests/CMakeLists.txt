# One program holds every C++ test, so that they share a device and its built programs.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
if(NOT FUSECL_WITH_ONNX)
  list(FILTER test_sources EXCLUDE REGEX "/tests/onnx/")
endif()
# A sanitizer sees the host alone, and the other tests spend their time in the driver.
if(FUSECL_SANITIZER STREQUAL "address")
  list(FILTER test_sources INCLUDE REGEX "/tests/(graph|onnx|support|tflite|utils)/")
elseif(FUSECL_SANITIZER STREQUAL "thread")
  list(FILTER test_sources INCLUDE REGEX "/tests/(support/|framework/endurance|tflite/model)")
endif()
add_executable(fusecl_tests ${test_sources} ${PROJECT_SOURCE_DIR}/frontends/cli/findings.cpp)
target_include_directories(fusecl_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(fusecl_tests PRIVATE FUSECL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fusecl_tests PRIVATE fusecl fmt::fmt OpenCL::OpenCL GTest::gmock GTest::gtest_main)
# Test code is quicker to run unoptimised than to optimise.
target_compile_options(fusecl_tests PRIVATE -O0)
add_test(NAME fusecl_tests COMMAND fusecl_tests)

# Its own OpenCL functions stand between the library and the loader, so it exports them.
add_executable(fusecl_fault_tests faults/device_faults.cpp faults/shim.cpp)
set_target_properties(fusecl_fault_tests PROPERTIES ENABLE_EXPORTS ON UNITY_BUILD OFF)
target_include_directories(fusecl_fault_tests PRIVATE ${PROJECT_SOURCE_DIR} ${OpenCL_INCLUDE_DIRS})
target_link_libraries(fusecl_fault_tests PRIVATE fusecl GTest::gmock GTest::gtest_main ${CMAKE_DL_LIBS})
target_compile_options(fusecl_fault_tests PRIVATE -O0)
if(FUSECL_SANITIZER)
  set_target_properties(fusecl_fault_tests PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
add_test(NAME fusecl_fault_tests COMMAND fusecl_fault_tests)

option(FUSECL_BUILD_BENCHMARKS "Build the benchmarks, which need CLBlast and OpenBLAS" OFF)
if(FUSECL_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()

if(FUSECL_SANITIZER STREQUAL "address")
  add_subdirectory(fuzz)
endif()
