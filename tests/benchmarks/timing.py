"""What the surveys share: timing a peer, timing fusecl's C++ API and its command line, and printing tables."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path

PROGRAM = Path(os.environ.get("FUSECL_PROGRAM", Path(__file__).resolve().parents[2] / "build" / "fusecl"))
THREADS = len(os.sched_getaffinity(0))


def median_ms(action, runs=5, seconds=0.015):
    """After one call that is not timed. The defaults are api_timer's."""
    action()
    times = []
    while len(times) < runs or sum(times) < seconds:
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


class ApiTimer:
    """Calling it sends a request to api_timer.cpp, and gives the milliseconds."""

    def __init__(self, **environment):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen([PROGRAM.with_name("api_timer")], env=os.environ | environment, **pipes)

    def __call__(self, *words):
        print(*words, sep="\t", file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


def fusecl(*words):
    command = [PROGRAM, *map(str, words), "--device", "cpu", "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def onnx_session(model):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def as_text(cell):
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:.3g}" if cell < 100 else f"{cell:.0f}"


def print_row(*cells):
    print("|", " | ".join(map(as_text, cells)), "|", flush=True)


def print_head(*titles):
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")
