target_sources(fusecl PRIVATE model.cpp)

add_subdirectory(tflite)
if(FUSECL_WITH_ONNX)
  add_subdirectory(onnx)
endif()
