"""Checks that each folder includes only itself and the layers below it, and that only framework/ calls OpenCL."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the bottom up, each with the public headers that belong to it.
LAYERS = {
    "utils": ["error.h", "tensor.h", "npy.h", "picture.h", "labels.h"],
    "graph": ["graph.h", "ops.h", "quantized.h", "embed.h", "frame.h"],
    "kernels": ["device.h"],
    "framework": ["session.h", "validate.h", "tune.h", "queue.h", "opencl.h", "operator.h", "gemm.h", "softmax.h"],
    "frontends": ["model.h", "fusecl.h"],
    "examples": [],
    "tests": [],
}
RANKS = {folder: rank for rank, folder in enumerate(LAYERS)}
PUBLIC_LAYERS = {header: folder for folder, headers in LAYERS.items() for header in headers}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)')


def layer_of(path: str) -> str | None:
    """The layer of a file or of an included name; None for another library's header."""
    folder, _, rest = path.removeprefix("include/").partition("/")
    if folder == "fusecl":
        return PUBLIC_LAYERS.get(rest)
    return folder if folder in LAYERS else None


def objection(file: str, layer: str, included: str) -> str | None:
    target = layer_of(included)
    if ".." in included:
        return "name it from the repository's root"
    if target and RANKS[target] > RANKS[layer]:
        return f"{layer} may not depend on {target}"
    if target and file.startswith(("include/", "examples/")) and not included.startswith("fusecl/"):
        return "it is not installed"
    # cl_half.h only converts numbers.
    if included.startswith("CL/") and included != "CL/cl_half.h" and layer not in ("framework", "examples", "tests"):
        return "only framework/ calls OpenCL"
    return None


def find_faults(root: Path) -> Iterator[str]:
    for path in sorted(path for folder in ["include", *LAYERS] for path in (root / folder).rglob("*")):
        if path.suffix not in (".h", ".cpp"):
            continue
        file = path.relative_to(root).as_posix()
        layer = layer_of(file)
        if layer is None:
            yield f"{file}: give this header a layer in .ci/check_includes.py"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
            if (match := INCLUDE.match(line)) and (reason := objection(file, layer, match[1])):
                yield f"{file}:{number}: includes {match[1]}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(Path(__file__).resolve().parent.parent)) or None)
