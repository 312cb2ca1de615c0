foreach(schema schema metadata)
  add_custom_command(
    OUTPUT ${schema}_generated.h
    COMMAND ${FLATC} --cpp --scoped-enums -o ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${schema}.fbs
    DEPENDS ${schema}.fbs)
endforeach()
add_custom_target(fusecl_tflite_schemas DEPENDS schema_generated.h metadata_generated.h)
add_dependencies(fusecl fusecl_tflite_schemas)

fusecl_add_sources()
# As system headers, the generated ones are not held to the project's warnings.
target_include_directories(fusecl SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
get_target_property(flatbuffers_headers flatbuffers::flatbuffers INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(fusecl SYSTEM PRIVATE ${flatbuffers_headers})
target_link_libraries(fusecl PRIVATE PkgConfig::zip)
# No number is parsed from text, and without that FlatBuffers is all headers.
set_source_files_properties(operators/detection.cpp TARGET_DIRECTORY fusecl PROPERTIES COMPILE_DEFINITIONS
                            FLATBUFFERS_LOCALE_INDEPENDENT=0)
