file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.cpp)
add_executable(fusecl_cli ${cli_sources})
set_target_properties(fusecl_cli PROPERTIES OUTPUT_NAME fusecl)
target_compile_definitions(fusecl_cli PRIVATE FUSECL_VERSION="${PROJECT_VERSION}")
target_include_directories(fusecl_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fusecl_cli PRIVATE fusecl fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::stb)
# These two instantiate large header-only libraries and run once, so optimising them only slows the build.
set_source_files_properties(command_line.cpp json.cpp PROPERTIES COMPILE_OPTIONS -O0)
