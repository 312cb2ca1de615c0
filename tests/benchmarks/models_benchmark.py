"""Whole models on the CPU, beside LiteRT's XNNPACK (.tflite) or ONNX Runtime (.onnx). Prints Markdown.

    models_benchmark.py [--batch N]... MODEL...

Both sides use every core that the process may, and are timed from host input to host output. They take turns for
several rounds, and each figure is the lowest of the rounds' medians, so that neither pays for a noisy moment.
There is a table for the TFLite models on which the peer takes 1 ms or more, one for the others, and one for ONNX.
"""

import argparse
import multiprocessing
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from timing import THREADS, fusecl, median_ms, onnx_session, print_head, print_row

ROUNDS = 3
SECONDS = 0.2
FEWEST_RUNS = 3
MOST_RUNS = 2000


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
    session = onnx_session(model)
    feed = onnx_feed(session, batch)
    return lambda: session.run(None, feed)


def onnx_feed(session, batch):
    types = {"tensor(float)": np.float32, "tensor(int64)": np.int64, "tensor(int32)": np.int32}
    return {port.name: random_array(onnx_shape(port, batch), types[port.type]) for port in session.get_inputs()}


def onnx_shape(port, batch):
    """An open dimension behind the batch is a sequence, of 128 tokens."""
    return [batch] + [size if isinstance(size, int) else 128 for size in port.shape[1:]]


def peer_of(model, batch):
    """A function that runs the model once."""
    return (litert if model.suffix == ".tflite" else onnx_runtime)(model, batch)


def time_peer(model, batch):
    run = peer_of(model, batch)
    median_ms(run, runs=1, seconds=SECONDS)  # As long as `fusecl bench` warms up.
    return median_ms(run, FEWEST_RUNS, SECONDS)


def shape_flags(model, batch):
    if model.suffix != ".onnx":
        return []
    ports = onnx_session(model).get_inputs()
    return [f"--shape={port.name}={'x'.join(map(str, onnx_shape(port, batch)))}" for port in ports]


def in_own_process(function, *arguments):
    """The peers' threads spin after their work, and would slow down whatever is timed next."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


@dataclass
class Row:
    name: str
    ours: float
    peer: float
    plan: dict
    start: float


def measure(model, batch):
    flags = shape_flags(model, batch)
    rounds = []
    for _ in range(ROUNDS):
        peer_ms = in_own_process(time_peer, model, batch)
        runs = min(max(round(SECONDS * 1e3 / peer_ms), FEWEST_RUNS), MOST_RUNS)
        rounds.append((peer_ms, fusecl("bench", model, *flags, "--runs", runs)))
    return Row(
        f"{model.stem}, batch {batch}" if model.suffix == ".onnx" else model.stem,
        min(bench["median_ms"] for _, bench in rounds),
        min(milliseconds for milliseconds, _ in rounds),
        fusecl("inspect", model, *flags),
        min(bench["load_ms"] for _, bench in rounds),
    )


def print_table(peer, rows, is_small=False):
    """A small model's time is mostly the cost of a run, so it is compared by difference."""
    if not rows:
        return
    comparison = "behind, µs" if is_small else "speed-up"
    about_plan = ("kernels", "launches", "arena over its lower bound")
    print_head("model", "fusecl, ms", f"{peer}, ms", comparison, *about_plan, "warm start, ms")
    for row in rows:
        figure = f"{(row.ours - row.peer) * 1e3:.0f}" if is_small else f"{row.peer / row.ours:.2f}"
        excess = row.plan["arena_bytes"] / max(row.plan["arena_lower_bound_bytes"], 1) - 1
        plan = (row.plan["kernels"], row.plan["launches"], f"{max(excess, 0):.1%}")
        print_row(row.name, row.ours, row.peer, figure, *plan, round(row.start))
    if not is_small:
        mean = statistics.geometric_mean(row.peer / row.ours for row in rows)
        print(f"\nThe geometric mean of the speed-ups is {mean:.2f}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--batch", type=int, action="append", help="for ONNX models; may be repeated (default: 1)")
    arguments = parser.parse_args()

    tflite, onnx, left_out = [], [], []
    for model in arguments.models:
        is_onnx = model.suffix == ".onnx"
        for batch in (arguments.batch or [1]) if is_onnx else [1]:
            print(f"timing {model.name} at batch {batch}", file=sys.stderr, flush=True)
            try:
                (onnx if is_onnx else tflite).append(measure(model, batch))
            except (RuntimeError, ValueError):
                left_out.append(f"{model.stem} (the peer refuses it)")
            except subprocess.CalledProcessError:
                left_out.append(f"{model.stem} (fusecl refuses it)")
    print_table("XNNPACK", [row for row in tflite if row.peer >= 1])
    print_table("XNNPACK", [row for row in tflite if row.peer < 1], is_small=True)
    print_table("ONNX Runtime", onnx)
    if left_out:
        print(f"\nLeft out: {', '.join(left_out)}.")


if __name__ == "__main__":
    main()
