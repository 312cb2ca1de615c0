target_sources(fusecl PRIVATE model.cpp)

add_subdirectory(tflite)
