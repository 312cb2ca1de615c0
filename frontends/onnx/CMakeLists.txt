fusecl_add_sources()
# Only ONNX's generated messages are linked.
target_link_libraries(fusecl PRIVATE onnx_proto)
set_property(SOURCE ../model.cpp TARGET_DIRECTORY fusecl APPEND PROPERTY COMPILE_DEFINITIONS FUSECL_WITH_ONNX)
