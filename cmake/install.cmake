# What `cmake --install` puts down: the library, its headers, the program, and the files behind find_package(fusecl).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set_target_properties(fusecl PROPERTIES VERSION ${PROJECT_VERSION})
write_basic_package_version_file(fusecl-config-version.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS fusecl EXPORT fusecl INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/fusecl TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# The library is shared and its headers name no other library, so the exported target is the whole package.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fusecl)
install(EXPORT fusecl NAMESPACE fusecl:: FILE fusecl-config.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/fusecl-config-version.cmake DESTINATION ${package_folder})

if(FUSECL_BUILD_CLI)
  file(RELATIVE_PATH library_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(fusecl_cli PROPERTIES INSTALL_RPATH $ORIGIN/${library_from_program})
  install(TARGETS fusecl_cli)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/deb.cmake)
endif()
