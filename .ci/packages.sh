# shellcheck shell=bash
# The stages that make each kind of package with the commands of docs/installing.md, and then run the programs of
# docs/getting-started.md with it, outside the checkout. Those that clone see only what is committed.

from_manual() {
  /usr/bin/python3 tests/docs/manual.py "$@"
}

follow_manual() {
  local commands
  commands=$(from_manual installing.md "$1" sh)
  bash -eu -c "$commands"
}

# A user's folder, with a model and a picture.
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
mkdir "$outside/examples"
cp -r examples/demo "$outside/examples"

expect_sneaker() {
  local printed
  printed=$(cd "$outside" && "$@")
  echo "$*: $printed"
  [[ $printed == *sneaker ]]
}

expect_program_works() {
  expect_sneaker "$1" run examples/demo/fashion.tflite examples/demo/pictures/sneaker.png --top 1
}

expect_no_path_into_checkout() {
  local status=0
  grep --recursive --files-with-matches --fixed-strings "$PWD/" "$@" || status=$?
  ((status == 1)) || { echo "These files are missing, or name the checkout: $*" >&2 && exit 1; }
}

# Builds $outside/$1/build/classify with the CMakeLists.txt under the heading $2. Further arguments go to CMake.
build_application() {
  local folder=$outside/$1
  mkdir "$folder"
  from_manual installing.md "$2" cmake >"$folder/CMakeLists.txt"
  from_manual getting-started.md 'From C++' cpp >"$folder/classify.cpp"
  cmake -S "$folder" -B "$folder/build" --log-level=WARNING "${@:3}"
  cmake --build "$folder/build"
}

# Runs a command in the virtual environment $outside/$1. pip builds in build/ under a temporary copy of the source, so
# that ccache sees the paths and flags of the main build, and only the bindings are compiled.
in_environment() {
  [[ -d $outside/$1 ]] || /usr/bin/python3 -m venv "$outside/$1"
  PATH=$outside/$1/bin:$PATH TMPDIR=$outside CCACHE_BASEDIR=$outside SKBUILD_BUILD_DIR=build PIP_QUIET=1 \
    CMAKE_ARGS=-DFUSECL_WARNINGS_AS_ERRORS=ON "${@:2}"
}

expect_python_works() {
  from_manual getting-started.md 'From Python' python >"$outside/classify.py"
  expect_sneaker "$outside/$1/bin/python" classify.py
  expect_program_works "$outside/$1/bin/fusecl"
  expect_no_path_into_checkout "$outside/$1"/lib/python*/site-packages/fusecl
}

stage_wheel() {
  rm -rf build/dist
  in_environment wheel follow_manual 'A wheel' >build/wheel.log || { cat build/wheel.log && exit 1; }
  in_environment wheel pip install build/dist/*.whl
  expect_python_works wheel
  # For the stages that test the package.
  build/venv/bin/pip install --quiet --force-reinstall --no-deps build/dist/*.whl
}

stage_packages() {
  install_packages dpkg-dev file

  heading "pip, from git"
  in_environment git follow_manual 'With pip'
  expect_python_works git

  heading "find_package"
  HOME=$outside follow_manual 'With CMake' >/dev/null
  expect_no_path_into_checkout "$outside/.local"
  expect_program_works "$outside/.local/bin/fusecl"
  build_application found 'With CMake' -DCMAKE_PREFIX_PATH="$outside/.local"
  expect_sneaker found/build/classify

  heading "FetchContent"
  build_application fetched 'With FetchContent' -DFUSECL_URL="file://$PWD"
  rm -rf "$outside/fetched/build/_deps/fusecl-src"
  expect_sneaker fetched/build/classify

  heading "Debian package"
  rm -rf build/deb
  follow_manual 'A Debian package'
  # apt checks that its dependencies can be met. Unpacking it elsewhere leaves this machine as it was.
  apt-get install --simulate -qq ./build/deb/fusecl_*.deb
  dpkg-deb --field build/deb/fusecl_*.deb Depends | grep 'libopencl1.*libonnx\|libonnx.*libopencl1'
  dpkg-deb --extract build/deb/fusecl_*.deb "$outside/deb"
  expect_no_path_into_checkout "$outside/deb"
  expect_program_works "$outside/deb/usr/bin/fusecl"
  build_application from_deb 'With CMake' -DCMAKE_PREFIX_PATH="$outside/deb/usr"
  expect_sneaker from_deb/build/classify

  heading "Missing dependencies"
  if PKG_CONFIG_LIBDIR=$outside cmake -S . -B "$outside/bare" -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON &>"$outside/log"; then
    echo "CMake missed nothing." >&2 && exit 1
  fi
  grep 'apt-get install libfmt-dev libstb-dev libexif-dev libzip-dev$' "$outside/log"
}

stage_arm() {
  [[ $(uname -m) == x86_64 ]] || { echo "Skipped: the cross-compiler needs an x86-64 processor." && return; }
  install_packages g++-aarch64-linux-gnu qemu-user
  local root=$PWD/build/arm64-root
  # If ccache made the sysroot's path relative, CMake would mix its C headers with the cross-compiler's.
  local -x CCACHE_BASEDIR=
  # Unoptimised, since the smoke test spends its time in the driver.
  CMAKE_BUILD_TYPE=None CXXFLAGS=-Werror follow_manual 'For an Arm board'
  build_application arm 'With CMake' --toolchain "$PWD/cmake/aarch64-linux-gnu.cmake" -DCMAKE_SYSROOT="$root"

  scripts/arm_sysroot "$root" pocl-opencl-icd
  # PoCL links each kernel by starting a linker, which must be the cross-compiler's.
  expect_sneaker env -u FUSECL_DEVICE OCL_ICD_VENDORS="$root/etc/OpenCL/vendors" POCL_CACHE_DIR="$outside/pocl" \
    COMPILER_PATH=/usr/aarch64-linux-gnu/bin LIBRARY_PATH="$(dirname "$(aarch64-linux-gnu-gcc -print-libgcc-file-name)")" \
    qemu-aarch64 -cpu cortex-a72 -L "$root" -E LD_LIBRARY_PATH="$root/usr/lib/aarch64-linux-gnu" arm/build/classify
}
