"""fusecl on an NVIDIA GPU beside its peers, with default settings. Prints Markdown.

    gpu_benchmark.py FOLDER [TABLE...]

It needs torch, torchvision, timm, transformers, onnx and tinygrad, and FUSECL_TEST_DATA for the 8-bit model. Each row is
saved in FOLDER as it finishes, and a second call does only the missing ones. docs/gpu-performance.md gives the method.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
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


def bench(arguments):
    command = [PROGRAM, "bench", *arguments, "--device", "gpu", "--json", "--runs", "100"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=ENVIRONMENT).stdout)


def prepare(scratch, record, table, row):
    """The row's `Match`, and whether each of fusecl's sides passed `validate`."""
    torch.manual_seed(0)
    match = TABLES[table].function(Path(tempfile.mkdtemp(dir=scratch)) / "model.onnx", *row)
    with record.with_suffix(".txt").open("w") as log:
        sides = [side for side in (match.ours, *match.peers) if isinstance(side, list)]
        commands = ([PROGRAM, "validate", *side, "--device", "gpu"] for side in sides)
        return match, [subprocess.Popen(command, stdout=log, stderr=log, env=ENVIRONMENT) for command in commands]


def measure(match):
    ours = bench(match.ours)
    peer = min(bench(peer)["device_ms"] if isinstance(peer, list) else median_ms(peer, runs=100) for peer in match.peers)
    return {**ours, "ms": ours[match.measure], "peer_ms": peer, "note": match.note}


def work(folder, rows, all_ready, card):
    """Rows compile and validate side by side, which takes minutes. Once all have, each has the card to itself."""
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        prepared = []
        for table, row in rows:
            record = record_of(folder, table, row)
            try:
                prepared.append((record, *prepare(scratch, record, table, row)))
            except Exception:
                traceback.print_exc()
        verdicts = [not any([check.wait() for check in checks]) for _, _, checks in prepared]
        all_ready.wait()
        for (record, match, _), is_valid in zip(prepared, verdicts, strict=True):
            with card:
                record.with_suffix(".json").write_text(json.dumps({**measure(match), "valid": is_valid}))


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
    shares = [missing[first::THREADS] for first in range(min(THREADS, len(missing)))]
    context = multiprocessing.get_context("spawn")
    all_ready, card = context.Barrier(max(len(shares), 1)), context.Lock()
    workers = [context.Process(target=work, args=(folder, share, all_ready, card)) for share in shares]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    raise SystemExit(not all([report(folder, name) for name in names]))


if __name__ == "__main__":
    main()
