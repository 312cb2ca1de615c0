find_package(PkgConfig REQUIRED)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET GLOBAL stb)
pkg_check_modules(exif REQUIRED IMPORTED_TARGET GLOBAL libexif)

fusecl_add_sources()
target_link_libraries(fusecl PRIVATE PkgConfig::stb PkgConfig::exif)
