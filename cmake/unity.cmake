# Under FUSECL_UNITY_BUILD, compiles each folder of `target` as one translation unit. Most of a file's time goes into
# the standard headers, so a whole build takes a third as long. In return, names private to a file must differ from
# those of the other files in its folder.
function(fusecl_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${FUSECL_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  get_target_property(target_folder ${target} SOURCE_DIR)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${target_folder})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
