# What the Python wheel holds beside its extension module: the library and the program, inside the package's folder.
install(TARGETS fusecl LIBRARY DESTINATION fusecl/lib NAMELINK_SKIP)
if(FUSECL_BUILD_CLI)
  set_target_properties(fusecl_cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  install(TARGETS fusecl_cli DESTINATION fusecl/bin)
endif()
