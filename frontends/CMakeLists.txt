target_sources(fusecl PRIVATE model.cpp pictures.cpp ports.cpp profile.cpp)

add_subdirectory(tflite)
if(FUSECL_WITH_ONNX)
  add_subdirectory(onnx)
endif()
