"""Each operator alone on the CPU, beside ONNX Runtime or LiteRT, on a small and a large picture. Prints Markdown.

Both sides use every core, and work in place on buffers that were allocated before. Each time is the lowest of the
rounds' medians. A result that differs from the peer's stops the benchmark.
"""

import argparse
import functools
import re
import statistics
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from operator_cases import GROUPS
from timing import THREADS, api_timer, median_ms, onnx_session, print_head, print_row

# Batch, channels, height and width.
SIZES = {"small": (1, 24, 13, 17), "large": (2, 72, 113, 151)}


def onnx_runtime(model, arrays):
    """The time and the first result."""
    session = onnx_session(model)
    feed = {port.name: array for port, array in zip(session.get_inputs(), arrays, strict=True)}
    results = session.run(None, feed)
    binding = session.io_binding()
    for name, array in feed.items():
        binding.bind_cpu_input(name, array)
    for port, array in zip(session.get_outputs(), results, strict=True):
        binding.bind_ortvalue_output(port.name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
    return median_ms(lambda: session.run_with_iobinding(binding)), results[0]


def litert(model, arrays):
    interpreter = Interpreter(str(model), num_threads=THREADS)
    interpreter.allocate_tensors()
    ports = interpreter.get_input_details()
    for port, array in zip(ports, arrays, strict=True):
        interpreter.set_tensor(port["index"], array)
    interpreter.invoke()
    result = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    return median_ms(interpreter.invoke), result


def check(name, got, want):
    """Loose, since only the tests judge accuracy: it shows that both sides did the same work."""
    got, want = got.astype(np.float32), want.astype(np.float32)
    steps = np.array_equal(want, np.rint(want)) and np.ptp(want) > 1
    if np.abs(got - want).mean() > (1 if steps else 2e-3 * np.abs(want).mean()):
        raise SystemExit(f"{name}: the result differs from the peer's")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="a regular expression for 'group: operator'")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    arguments = parser.parse_args()
    with api_timer() as timer, tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        @functools.cache
        def file_of(operand, seed):
            path = folder / f"input{file_of.cache_info().currsize}.npy"
            np.save(path, operand.values(seed))
            return path

        def race(case):
            model, output = case.write(folder), folder / "output.npy"
            files = [file_of(operand, seed) for seed, operand in enumerate(case.inputs())]
            peer = litert if model.suffix == ".tflite" else onnx_runtime
            arrays = list(map(np.load, files))
            rounds = [(timer("run", model, output, *files), *peer(model, arrays)) for _ in range(arguments.rounds)]
            check(case.name(), np.load(output), rounds[0][2])
            return min(times[0] for times in rounds), min(times[1] for times in rounds)

        ratios = []
        for title, cases in GROUPS.items():
            rows = zip(*(cases(*SIZES[size]) for size in arguments.sizes), strict=True)
            rows = [row for row in rows if re.search(arguments.only, f"{title}: {row[0].name()}")]
            if rows:
                print(f"\n### {title}")
                columns = (f"{size}: {side}" for size in arguments.sizes for side in ("fusecl, µs", "peer, µs"))
                print_head("operator", *columns, f"{arguments.sizes[-1]}: speed-up")
            for row in rows:
                times = [race(case) for case in row]
                ratios.append(times[-1][1] / times[-1][0])
                print_row(row[0].name(), *(round(1e3 * ms) for pair in times for ms in pair), f"{ratios[-1]:.2f}")
    print(
        f"\nThe geometric mean of the {len(ratios)} speed-ups is {statistics.geometric_mean(ratios):.2f}, "
        f"and {sum(ratio < 0.5 for ratio in ratios)} are below 0.5."
    )


if __name__ == "__main__":
    main()
