# pip provides nanobind when it builds the wheel. Otherwise it must be installed for the chosen Python.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_folder
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET HINTS ${nanobind_folder})
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "fusecl's Python package needs nanobind:\n  ${Python_EXECUTABLE} -m pip install nanobind")
endif()

file(GLOB python_sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(fusecl_python PROTECT_STACK NB_SUPPRESS_WARNINGS ${python_sources})
# nanobind's own sources are not held to the project's warnings, and are written to be compiled as one.
get_target_property(nanobind_library fusecl_python LINK_LIBRARIES)
set_target_properties(${nanobind_library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(${nanobind_library} PRIVATE -w)
target_compile_definitions(fusecl_python PRIVATE FUSECL_VERSION="${PROJECT_VERSION}")
target_include_directories(fusecl_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fusecl_python PRIVATE fusecl fmt::fmt)

# The package is put together in python/ under the build folder, from where it can be imported.
set(package ${PROJECT_BINARY_DIR}/python/fusecl)
set_target_properties(fusecl_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/fusecl fusecl/*.py fusecl/py.typed)
foreach(file IN LISTS package_files)
  configure_file(fusecl/${file} ${package}/${file} COPYONLY)
endforeach()

# The stubs are read off the built module, so they cannot differ from it.
nanobind_add_stub(fusecl_python_stubs MODULE fusecl._core RECURSIVE PYTHON_PATH ${package}/.. DEPENDS fusecl_python
                  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt
                  OUTPUT ${package}/_core/__init__.pyi ${package}/_core/quantized.pyi)

if(SKBUILD)
  set_target_properties(fusecl_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
  install(TARGETS fusecl_python LIBRARY DESTINATION fusecl)
  install(DIRECTORY ${package}/_core DESTINATION fusecl)
endif()
