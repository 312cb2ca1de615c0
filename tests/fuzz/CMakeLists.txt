# The mutators know the formats, so tracing comparisons would cost more than it finds.
target_compile_options(fusecl PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
# The harness replaces functions of these files, so their callers must not inline them.
set_source_files_properties(${PROJECT_SOURCE_DIR}/utils/file.cpp ${PROJECT_SOURCE_DIR}/utils/memory.cpp
                            TARGET_DIRECTORY fusecl PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The schema once more, with the classes through which a model can be edited.
set(schema ${PROJECT_SOURCE_DIR}/frontends/tflite/schema.fbs)
add_custom_command(
  OUTPUT schema_generated.h
  COMMAND ${FLATC} --cpp --scoped-enums --gen-object-api -o ${CMAKE_CURRENT_BINARY_DIR} ${schema}
  DEPENDS ${schema})

add_library(fusecl_fuzz_harness OBJECT harness.cpp)
target_include_directories(fusecl_fuzz_harness PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(fusecl_fuzz_harness SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fusecl_fuzz_harness PUBLIC fusecl fmt::fmt)
target_link_options(fusecl_fuzz_harness PUBLIC -fsanitize=fuzzer)

foreach(format npy onnx tflite)
  add_executable(fuzz_${format} ${format}.cpp)
  target_link_libraries(fuzz_${format} PRIVATE fusecl_fuzz_harness)
endforeach()
target_link_libraries(fuzz_onnx PRIVATE onnx_proto)
target_sources(fuzz_tflite PRIVATE schema_generated.h)
# The mutator is not under test, and FlatBuffers unpacks the misaligned 64-bit numbers that its verifier lets pass.
target_compile_options(fuzz_tflite PRIVATE -fno-sanitize=undefined)
