# ONNX's package file uses protobuf's targets without finding them. Only its generated messages are linked.
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

fusecl_add_sources()
target_link_libraries(fusecl PRIVATE onnx_proto)
set_property(SOURCE ../model.cpp TARGET_DIRECTORY fusecl APPEND PROPERTY COMPILE_DEFINITIONS FUSECL_WITH_ONNX)
