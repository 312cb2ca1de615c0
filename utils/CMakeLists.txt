fusecl_add_sources()
target_link_libraries(fusecl PRIVATE PkgConfig::stb PkgConfig::exif)
