"""fusecl on an NVIDIA GPU beside its peers, with default settings. Prints Markdown.

    gpu_benchmark.py FOLDER [TABLE...]

It needs torch, torchvision, timm, transformers, onnx and tinygrad, and FUSECL_TEST_DATA for the 8-bit model. Each row
is saved in FOLDER as it finishes, and a second call does only the missing ones. docs/gpu-performance.md has the method.
"""

import argparse
import contextlib
import json
import multiprocessing.connection
import os
import statistics
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import torch
from gpu_rows import TABLES
from timing import PROGRAM, THREADS, median_ms, print_head, print_row

# Python's own copy, since the Khronos loader cuts OCL_ICD_FILENAMES short in a process that has used OpenCL.
ENVIRONMENT = os.environ


def record_of(folder, table, row):
    return folder / "_".join(map(str, (table, *row)))


def bench(arguments, runs):
    command = [PROGRAM, "bench", *arguments, "--device", "gpu", "--json", "--runs", str(runs)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=ENVIRONMENT).stdout)


def prepare(scratch, record, table, row):
    """Compiles both sides and validates fusecl's. Gives a function that times them and saves the row."""
    torch.manual_seed(0)
    torch.compiler.reset()
    match = TABLES[table].function(Path(scratch) / "model.onnx", *row)
    with record.with_suffix(".txt").open("w") as log:
        commands = ([PROGRAM, "validate", *side, "--device", "gpu"] for side in (match.ours, *match.own_peers))
        checks = [subprocess.Popen(command, stdout=log, stderr=log, env=ENVIRONMENT) for command in commands]
    try:
        peers = match.compile_peers()
    finally:
        statuses = [check.wait() for check in checks]

    def measure():
        runs = TABLES[table].runs
        ours = bench(match.ours, runs)
        times = [bench(peer, runs)["device_ms"] for peer in match.own_peers]
        times += [median_ms(peer, runs) for peer in peers]
        result = {"ms": ours[match.measure], "peer_ms": min(times), "note": match.note, "valid": not any(statuses)}
        record.with_suffix(".json").write_text(json.dumps(ours | result))

    return measure


@contextlib.contextmanager
def costing_only(row):
    try:
        yield
    except Exception:
        print(f"{row} failed:", traceback.format_exc(), file=sys.stderr)


def work(folder, rows, in_step, card):
    """The workers compile a row each side by side, which takes minutes. Then each in turn has the card to itself."""
    torch.set_num_threads(1)
    for row in rows:
        with tempfile.TemporaryDirectory() as scratch:
            measure = None
            with costing_only(row):
                measure = row and prepare(scratch, record_of(folder, *row), *row)
            in_step.wait()
            with card, costing_only(row):
                if measure:
                    measure()
            in_step.wait()


def report(folder, name):
    """Prints the table, and returns whether it is whole and valid."""
    table = TABLES[name]
    records = {row: record_of(folder, name, row).with_suffix(".json") for row in table.rows}
    results = {row: json.loads(record.read_text()) for row, record in records.items() if record.exists()}
    print_head(name, "fusecl, ms", f"{table.peer}, ms", "speed-up", "host to host, ms", "validate", "note")
    for row, result in results.items():
        times = [f"{result[key]:.3f}" for key in ("ms", "peer_ms", "median_ms")]
        speed_up = f"{result['peer_ms'] / result['ms']:.2f}"
        verdict = "passed" if result["valid"] else "FAILED"
        print_row(" ".join(map(str, row)), *times[:2], speed_up, times[2], verdict, result["note"])
    if results:
        mean = statistics.geometric_mean(result["peer_ms"] / result["ms"] for result in results.values())
        devices = ", ".join({result["device"] for result in results.values()})
        print(f"\nThe geometric mean of the speed-ups is {mean:.2f}, on {devices}.")
    return len(results) == len(records) and all(result["valid"] for result in results.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(TABLES)} (default: all)")
    arguments = parser.parse_args()
    names = arguments.tables or list(TABLES)
    folder = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    # Without stored tuning results.
    os.environ["FUSECL_CACHE_DIR"] = str(folder / "cache")

    rows = [(name, row) for name in names for row in TABLES[name].rows]
    missing = [(name, row) for name, row in rows if not record_of(folder, name, row).with_suffix(".json").exists()]
    count = min(THREADS, len(missing)) or 1
    # Every worker must reach every barrier, so the last wave is filled up with nothing.
    missing += [None] * (-len(missing) % count)
    context = multiprocessing.get_context("spawn")
    in_step, card = context.Barrier(count), context.Lock()
    shares = [missing[first::count] for first in range(count)]
    workers = [context.Process(target=work, args=(folder, share, in_step, card)) for share in shares]
    for worker in workers:
        worker.start()
    # None ends before the last barrier unless it has crashed, and then the others must not wait for it.
    ended = multiprocessing.connection.wait([worker.sentinel for worker in workers])
    first = next(worker for worker in workers if worker.sentinel in ended)
    first.join()
    if first.exitcode:
        in_step.abort()
    for worker in workers:
        worker.join()
    raise SystemExit(not all([report(folder, name) for name in names]))


if __name__ == "__main__":
    main()
