"""Each variant and type of the operator API's GEMM on the CPU, through `fusecl gemm`. Prints Markdown.

The peer for floats is NumPy's OpenBLAS in f32, and that for 8 bits is ONNX Runtime's QLinearMatMul, whose right operand
is a constant that it has packed before.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from operator_cases import Input, onnx_case
from operators_benchmark import onnx_runtime
from timing import fusecl, in_own_process, median_ms, print_head, print_row

SIZES = {"small": (37, 75, 53), "flat": (5, 1500, 1100), "large": (900, 1100, 700)}
TYPES = {"f32": "float32", "f16": "float32", "qasymm8": "uint8", "qasymm8-signed": "int8"}
VARIANTS = ("native", "reshaped-rhs", "reshaped")


def time_peer(dtype, m, n, k):
    lhs, rhs = Input((m, k), dtype, 0, 100), Input((k, n), dtype, 0, 100).values()
    if dtype == "float32":
        left, product = lhs.values(), np.empty((m, n), dtype)
        return median_ms(lambda: np.matmul(left, rhs, out=product), seconds=0.1)
    encoding = (np.float32(1 / 128), np.array(128 if dtype == "uint8" else 0, dtype))
    with tempfile.TemporaryDirectory() as folder:
        model = onnx_case("QLinearMatMul", "", lhs, *encoding, rhs, *encoding, *encoding).write(Path(folder))
        return onnx_runtime(model, [lhs.values()])[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    print_head("M x N x K", "type", *(f"{variant}, µs" for variant in VARIANTS), "peer, µs")
    for m, n, k in map(SIZES.get, parser.parse_args().sizes):
        for name, dtype in TYPES.items():
            flags = ("--m", m, "--n", n, "--k", k, "--type", name, "--no-bias")
            times = [fusecl("gemm", *flags, "--variant", variant)["median_ms"] for variant in VARIANTS]
            times.append(in_own_process(time_peer, dtype, m, n, k))
            print_row(f"{m} x {n} x {k}", name, *(round(1e3 * ms) for ms in times))


if __name__ == "__main__":
    main()
