# `cpack` in the build folder makes one Debian package of all that is installed. It needs dpkg-dev and file.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The fusecl project")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Runs TFLite and ONNX models, and networks written in C++, on any OpenCL 1.2 device.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Any driver will do, and some vendors' are no packages at all.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
