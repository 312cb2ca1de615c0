"""What a whole process costs on the CPU: its start, its memory, `validate`, and a second process on the same cores.

    process_benchmark.py start|memory|validate|sharing MODEL...

Prints Markdown. Open dimensions are 1, and 128 behind the batch.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from model_inputs import shape_flags, write_inputs
from timing import PROGRAM, RefusalError, accepted, api_timer, fusecl, peer_timer, print_head, print_row

MIB = 1 << 20
SHARED_MS = 1000


def measure(*words, cache=None):
    """The seconds that the program takes, and its peak resident MiB. GNU time starts it, since a child of this
    process would inherit this process's peak."""
    caches = dict.fromkeys(("POCL_CACHE_DIR", "FUSECL_CACHE_DIR"), cache) if cache else {}
    command = ["time", "--format=%M", PROGRAM, *words, "--device", "cpu"]
    start = time.perf_counter()
    done = subprocess.run(command, check=True, capture_output=True, env=os.environ | caches)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def start(models, folder):
    print_head("model", "every cache empty, s", "warm, s")
    for model in models:
        files = write_inputs(model, folder)
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (measure("run", model, *files, cache=cache)[0] for _ in range(4))
        print_row(model.stem, cold, min(warm))


def memory(models, folder):
    idle = [measure("gemm")[1] for _ in range(2)][-1]
    print(f"\nA process that multiplies 7 x 3 x 5 holds {idle:.0f} MiB.")
    print_head("model", "weights, MiB", "arena, MiB", "peak above that process, MiB", "limit, MiB")
    for model in models:
        files = write_inputs(model, folder)
        peak = [measure("run", model, *files)[1] for _ in range(2)][-1]
        plan = fusecl("inspect", model, *shape_flags(model))
        weights, arena = plan["constant_bytes"] / MIB, plan["arena_bytes"] / MIB
        print_row(model.stem, weights, arena, peak - idle, 1.2 * (weights + arena) + 32e6 / MIB)


def validate(models, folder):
    print_head("model", "every cache empty, s", "warm, s")
    for model in models:
        files = write_inputs(model, folder)
        with tempfile.TemporaryDirectory() as cache:
            print_row(model.stem, *(measure("validate", model, *files, cache=cache)[0] for _ in range(2)))


def together(make_timer, processes, model, files):
    """The mean time of a run, which unlike the median counts the waits for a core."""
    with ExitStack() as stack, ThreadPoolExecutor(processes) as threads:
        timers = [stack.enter_context(make_timer()) for _ in range(processes)]
        try:
            for timer in timers:
                timer("open", model, *files)
        except RefusalError:
            return "refused"
        return statistics.mean(threads.map(lambda timer: timer("mean", SHARED_MS), timers))


def sharing(models, folder):
    columns = {
        "fusecl alone": (api_timer, 1),
        "two at once": (api_timer, 2),
        "two, not pinned": (partial(api_timer, FUSECL_PIN_THREADS="0"), 2),
        "peer alone": (peer_timer, 1),
        "two peers at once": (peer_timer, 2),
    }
    print_head("model", *(f"{title}, ms" for title in columns))
    for model in models:
        files = write_inputs(model, folder)
        print_row(model.stem, *(together(*column, model, files) for column in columns.values()))


def main():
    tables = {table.__name__: table for table in (start, memory, validate, sharing)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("models", nargs="+", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tables[arguments.table](accepted(arguments.models), Path(folder))


if __name__ == "__main__":
    main()
