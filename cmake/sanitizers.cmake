# Instruments every target for FUSECL_SANITIZER.
set(sanitizers -fsanitize=${FUSECL_SANITIZER})
if(FUSECL_SANITIZER STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
endif()
add_compile_options(${sanitizers} -gline-tables-only -fno-omit-frame-pointer)
add_link_options(${sanitizers})
# The standard library then checks indices, which ASan misses where they land in other valid memory.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# Clang reports the standard library's own use of a deprecated function.
add_compile_options(-Wno-deprecated-declarations)
