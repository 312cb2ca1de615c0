fusecl_add_sources()

# The OpenCL C files become string literals, so that the library needs no file at run time.
file(GLOB cl_files CONFIGURE_DEPENDS cl/*.cl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${cl_files})
set(entries "")
foreach(path IN LISTS cl_files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND entries "{\"${name}\", R\"opencl(${text})opencl\"},\n")
endforeach()
file(CONFIGURE OUTPUT cl_files.inc CONTENT "@entries@" @ONLY)
target_include_directories(fusecl PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
