file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.cpp)
add_executable(fusecl_cli ${cli_sources})
set_target_properties(fusecl_cli PROPERTIES OUTPUT_NAME fusecl)
target_compile_definitions(fusecl_cli PRIVATE FUSECL_VERSION="${PROJECT_VERSION}")
target_include_directories(fusecl_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fusecl_cli PRIVATE fusecl fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::stb)
# These two instantiate large header-only libraries and run once, so optimising them only slows the build.
set_source_files_properties(command_line.cpp json.cpp PROPERTIES COMPILE_OPTIONS -O0)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.css page/page.js)
file(READ page/page.css page_style)
file(READ page/page.js page_script)
configure_file(page/page_files.inc.in page_files.inc @ONLY)
target_include_directories(fusecl_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
