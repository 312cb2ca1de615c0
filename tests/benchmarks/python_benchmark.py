"""What a run costs from Python beyond what it costs from C++. Run it on an idle machine, with fusecl installed.

The model is one addition of 16 numbers, so that the cost of the call is not lost in the kernel's. The C++ side is
`fusecl bench`, which fills and reads the session's own buffers: the copies that `run` makes count against Python.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

import fusecl

ROUNDS = 9
RUNS = 5000
MODEL = '<ir_version: 9, opset_import: ["" : 19]> twice (float[N, 16] x) => (float[N, 16] y) { y = Add(x, x) }'


def from_cpp(program, path):
    return 1000 * json.loads(subprocess.check_output([program, "bench", path, f"--runs={RUNS}", "--json"]))["median_ms"]


def from_python(session, inputs):
    times = []
    for _ in range(RUNS):
        start = time.perf_counter_ns()
        session.run(inputs)
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times) / 1000


def main(program="fusecl"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "twice.onnx"
        onnx.save(onnx.parser.parse_model(MODEL), path)
        session, inputs = fusecl.load(path), {"x": np.ones((1, 16), np.float32)}
        # The two take turns, so that a change in the machine's speed meets both.
        rounds = [(from_cpp(program, path), from_python(session, inputs)) for _ in range(ROUNDS)]
    print(session.device.name)
    columns = {"C++": [cpp for cpp, _ in rounds], "Python": [python for _, python in rounds]}
    columns["overhead"] = [python - cpp for cpp, python in rounds]
    for name, times in columns.items():
        print(f"{name:10}{statistics.median(times):6.1f} us, from {min(times):.1f} to {max(times):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
