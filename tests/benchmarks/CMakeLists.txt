find_package(CLBlast REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)

add_executable(gemm_benchmark gemm_benchmark.cpp)
target_include_directories(gemm_benchmark PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gemm_benchmark PRIVATE fusecl fmt::fmt OpenCL::OpenCL clblast PkgConfig::openblas)

foreach(program api_timer planning_benchmark)
  add_executable(${program} ${program}.cpp)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${program} PRIVATE fusecl fmt::fmt)
endforeach()
