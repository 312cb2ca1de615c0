"""Whole models on the CPU, beside LiteRT's XNNPACK (.tflite) or ONNX Runtime (.onnx). Prints Markdown.

    models_benchmark.py [--batch N] MODEL...

Both sides use every core that the process may, and are timed from host input to host output. They take turns for
several rounds, and each figure is the lowest of the rounds' medians, so that neither pays for a noisy moment.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np

PROGRAM = os.environ.get("FUSECL_PROGRAM", Path(__file__).resolve().parents[2] / "build" / "fusecl")
THREADS = len(os.sched_getaffinity(0))
ROUNDS = 3
SECONDS = 0.5


def random_array(shape, dtype):
    random = np.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        return random.uniform(-1, 1, shape).astype(dtype)
    return random.integers(0, 128 if np.dtype(dtype).itemsize == 1 else 2, shape).astype(dtype)


def litert(model, _batch):
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(model), num_threads=THREADS)
    interpreter.allocate_tensors()
    for port in interpreter.get_input_details():
        interpreter.set_tensor(port["index"], random_array(port["shape"], port["dtype"]))
    return interpreter.invoke


def onnx_runtime(model, batch):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    types = {"tensor(float)": np.float32, "tensor(int64)": np.int64, "tensor(int32)": np.int32}
    feed = {port.name: random_array(onnx_shape(port, batch), types[port.type]) for port in session.get_inputs()}
    return lambda: session.run(None, feed)


def onnx_shape(port, batch):
    """An open dimension behind the batch is a sequence, of 128 tokens."""
    return [batch] + [size if isinstance(size, int) else 128 for size in port.shape[1:]]


def time_peer(model, batch):
    run = (litert if model.suffix == ".tflite" else onnx_runtime)(model, batch)
    times = []
    while len(times) < 5 or sum(times[1:]) < SECONDS:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1e3


def shape_flags(model, batch):
    if model.suffix == ".tflite":
        return []
    import onnxruntime

    ports = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"]).get_inputs()
    return [f"--shape={port.name}={'x'.join(map(str, onnx_shape(port, batch)))}" for port in ports]


def in_own_process(function, *arguments):
    """The peers' threads spin after their work, and would slow down whatever is timed next."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def fusecl(command, model, flags):
    words = [PROGRAM, command, model, "--device", "cpu", "--json", *flags]
    return json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--batch", type=int, default=1, help="for ONNX models")
    arguments = parser.parse_args()

    print("| model | fusecl, ms | peer, ms | speed-up | kernels | arena over its lower bound | warm start, ms |")
    print("|---|---|---|---|---|---|---|")
    speed_ups = []
    for model in arguments.models:
        flags = in_own_process(shape_flags, model, arguments.batch)
        rounds = [
            (fusecl("bench", model, flags), in_own_process(time_peer, model, arguments.batch)) for _ in range(ROUNDS)
        ]
        ours = min(bench["median_ms"] for bench, _ in rounds)
        peer = min(milliseconds for _, milliseconds in rounds)
        plan = fusecl("inspect", model, flags)
        excess = plan["arena_bytes"] / max(plan["arena_lower_bound_bytes"], 1) - 1
        speed_ups.append(peer / ours)
        print(
            f"| {model.stem} | {ours:.3f} | {peer:.3f} | {peer / ours:.2f} | {plan['kernels']} | {excess:.1%} "
            f"| {rounds[-1][0]['load_ms']:.0f} |",
            flush=True,
        )
    print(f"\nThe geometric mean of the speed-ups is {statistics.geometric_mean(speed_ups):.2f}.")


if __name__ == "__main__":
    main()
