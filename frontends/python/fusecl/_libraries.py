"""The system libraries that the extension module links to, which a wheel does not carry."""

from collections.abc import Iterator
from contextlib import contextmanager

# The -dev packages keep their names from one release to the next, and bring in the libraries.
PACKAGES = {
    "libOpenCL": "ocl-icd-libopencl1",
    "libexif": "libexif-dev",
    "libfmt": "libfmt-dev",
    "libonnx_proto": "libonnx-dev",
    "libprotobuf": "libprotobuf-dev",
    "libstb": "libstb-dev",
    "libzip": "libzip-dev",
}


@contextmanager
def naming_missing_packages() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        package = PACKAGES.get(str(error).partition(".so")[0])
        if package is None:
            raise
        raise ImportError(
            f"{error}. On Debian or Ubuntu it comes with {package}. For all that fusecl needs:\n"
            f"  sudo apt-get install {' '.join(PACKAGES.values())}"
        ) from None
