"""Whole models on the CPU, beside LiteRT's XNNPACK (.tflite) or ONNX Runtime (.onnx). Prints Markdown.

    models_benchmark.py [--batch N]... MODEL...

Both sides use every core that the process may, and are timed from host input to host output. The speed of a shared
machine drifts, so they take many short turns, and each figure is the median of the turns' medians.
There is a table for the TFLite models on which the peer takes 1 ms or more, one for the others, and one for ONNX.
"""

import argparse
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from model_inputs import shape_flags, write_inputs
from timing import RefusalError, api_timer, fusecl, peer_timer, print_head, print_row

TURN_MS = 40
FEWEST_TURNS = 5
MS_FOR_EACH_SIDE = 800


@dataclass
class Row:
    name: str
    ours: float
    peer: float
    plan: dict


def race(timers, model, files):
    """Each timer's milliseconds for a run."""
    slowest_ms = max(timer("open", model, *files) for timer in timers)
    turns = max(round(MS_FOR_EACH_SIDE / max(slowest_ms, TURN_MS)), FEWEST_TURNS)
    times = [[timer("median", TURN_MS) for timer in timers] for _ in range(turns)]
    return [statistics.median(side) for side in zip(*times, strict=True)]


def measure(model, batch):
    with api_timer() as ours, peer_timer() as peer, tempfile.TemporaryDirectory() as folder:
        times = race((ours, peer), model, write_inputs(model, Path(folder), batch))
    name = f"{model.stem}, batch {batch}" if model.suffix == ".onnx" else model.stem
    return Row(name, *times, fusecl("inspect", model, *shape_flags(model, batch)))


def print_table(peer, rows, is_small=False):
    """A small model's time is mostly the cost of a run, so it is compared by difference."""
    if not rows:
        return
    comparison = "behind, µs" if is_small else "speed-up"
    about_plan = ("kernels", "launches", "arena over its lower bound")
    print_head("model", "fusecl, ms", f"{peer}, ms", comparison, *about_plan)
    for row in rows:
        figure = f"{(row.ours - row.peer) * 1e3:.0f}" if is_small else f"{row.peer / row.ours:.2f}"
        excess = row.plan["arena_bytes"] / max(row.plan["arena_lower_bound_bytes"], 1) - 1
        plan = (row.plan["kernels"], row.plan["launches"], f"{max(excess, 0):.1%}")
        print_row(row.name, row.ours, row.peer, figure, *plan)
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
            except RefusalError as error:
                left_out.append(f"{model.stem} ({error})")
    print_table("XNNPACK", [row for row in tflite if row.peer >= 1])
    print_table("XNNPACK", [row for row in tflite if row.peer < 1], is_small=True)
    print_table("ONNX Runtime", onnx)
    if left_out:
        print(f"\nLeft out: {', '.join(left_out)}.")


if __name__ == "__main__":
    main()
