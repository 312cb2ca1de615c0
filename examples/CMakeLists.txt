# A project of its own, as an application's would be. From the repository's root, after a build:
#
#   cmake --install build --prefix build/installed
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH="$PWD/build/installed"
#   cmake --build build/examples && ctest --test-dir build/examples --verbose
cmake_minimum_required(VERSION 3.22)
project(fusecl_examples LANGUAGES CXX)

find_package(fusecl 0.1 REQUIRED)

foreach(example build_network classify_picture validate_fusion)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE fusecl::fusecl)
endforeach()

enable_testing()
set(demo ${PROJECT_SOURCE_DIR}/demo)
add_test(NAME build_network COMMAND build_network)
add_test(NAME classify_picture COMMAND classify_picture ${demo}/fashion.tflite ${demo}/pictures/sneaker.png)
add_test(NAME validate_fusion COMMAND validate_fusion)
set_tests_properties(classify_picture PROPERTIES PASS_REGULAR_EXPRESSION "^sneaker")

find_package(OpenCL REQUIRED)
add_executable(camera_loop camera_loop.cpp)
target_link_libraries(camera_loop PRIVATE fusecl::fusecl OpenCL::OpenCL)
add_test(NAME camera_loop COMMAND camera_loop ${demo}/fashion.tflite ${demo}/pictures/sneaker.png
                                  ${demo}/pictures/bag.png ${demo}/pictures/trouser.png)
set_tests_properties(camera_loop PROPERTIES PASS_REGULAR_EXPRESSION "^sneaker\nbag\ntrouser\n$")

find_package(nlohmann_json REQUIRED)
add_executable(resnet18 resnet18/resnet18.cpp)
target_link_libraries(resnet18 PRIVATE fusecl::fusecl nlohmann_json::nlohmann_json)
set(download ${CMAKE_COMMAND} -P ${PROJECT_SOURCE_DIR}/resnet18/download.cmake)
add_custom_target(resnet18_weights COMMAND ${download})
if(DEFINED ENV{FUSECL_TEST_DATA})
  set(data $ENV{FUSECL_TEST_DATA})
  add_test(NAME resnet18_weights COMMAND ${download})
  add_test(NAME resnet18 COMMAND resnet18 resnet18.a1_in1k ${data}/images/parrot.jpg ${data}/labels/imagenet_1001.txt)
  set_tests_properties(resnet18_weights PROPERTIES FIXTURES_SETUP weights)
  set_tests_properties(resnet18 PROPERTIES FIXTURES_REQUIRED weights PASS_REGULAR_EXPRESSION "^macaw")
endif()
