# shellcheck shell=bash
# What the scripts and .ci/run share: the Debian and Python packages, and the build. Source it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# What the library needs with ONNX off.
LIBRARY_PACKAGES=(
  ocl-icd-opencl-dev opencl-clhpp-headers libfmt-dev libstb-dev libexif-dev libflatbuffers-dev libzip-dev
)
BUILD_PACKAGES=(
  g++ cmake ninja-build pkg-config flatbuffers-compiler flatbuffers-compiler-dev "${LIBRARY_PACKAGES[@]}"
  libcli11-dev nlohmann-json3-dev libonnx-dev libprotobuf-dev protobuf-compiler
)
TEST_PACKAGES=(libgtest-dev libgmock-dev libonnx-testdata python3-pytest python3-numpy python3-pil)
BENCHMARK_PACKAGES=(libclblast-dev libopenblas-dev time)

heading() {
  printf '\n== %s\n' "$*"
}

# Installs those of the given packages that are missing, with sudo only if some are and this is not root.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. The equivalents of these are needed: $*" >&2
    return
  fi
  local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  heading "Installing ${missing[*]}"
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "That needs root, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo "${as_root[@]}")
  fi
  # A broken source that has nothing to do with these packages need not stop the install.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# Builds into build/. The arguments go to CMake.
build() {
  heading "Building"
  [[ -f build/CMakeCache.txt ]] || set -- -DFUSECL_UNITY_BUILD=ON "$@"
  CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} cmake -S . -B build --log-level=WARNING "$@"
  cmake --build build --parallel "$(nproc)"
}

# Builds under the sanitizer $1 into the folder $2. The other arguments go to CMake. Debian 12's default Clang is too old.
build_sanitized() {
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" clang-19 libclang-rt-19-dev llvm-19
  heading "Building under the $1 sanitizer"
  CC=clang-19 CXX=clang++-19 cmake -S . -B "$2" -G Ninja --log-level=WARNING -DFUSECL_SANITIZER="$1" \
    -DCMAKE_BUILD_TYPE=None -DFUSECL_UNITY_BUILD=ON -DFUSECL_BUILD_CLI=OFF "${@:3}"
  cmake --build "$2" --parallel "$(nproc)"
}

# Takes a folder and lists of Python packages, and makes the folder an environment that has them.
python_environment() {
  local list
  [[ -x $1/bin/pip ]] || /usr/bin/python3 -m venv "$1"
  for list in "${@:2}"; do
    "$1/bin/pip" install --quiet --disable-pip-version-check --requirement "$list"
  done
}

# The OpenCL loader finds a driver only through a file that names it, which containers and board images often lack.
point_out_unregistered_drivers() {
  local vendors=${OCL_ICD_VENDORS:-/etc/OpenCL/vendors} vendor pattern library
  for vendor in 'nvidia libnvidia-opencl\.so' 'mali lib(GLES_)?mali[^/]*\.so'; do
    read -r vendor pattern <<<"$vendor"
    library=$({ /sbin/ldconfig -p || true; } | awk '{print $NF}' | grep -iE "/$pattern" | sed -n 1p) || continue
    if ! grep -Rqis "$vendor" "$vendors" && [[ ${OCL_ICD_FILENAMES:-} != *"$vendor"* ]]; then
      heading "$library is present, but not registered with the OpenCL loader. To use that GPU, run:"
      echo "  sudo mkdir -p $vendors && echo $library | sudo tee $vendors/$vendor.icd"
    fi
  done
}

# Asks the built program, since a driver may be installed and yet have no device.
ensure_device() {
  point_out_unregistered_drivers
  build/fusecl devices >/dev/null 2>&1 || install_packages pocl-opencl-icd
  heading "Devices"
  build/fusecl devices
}
