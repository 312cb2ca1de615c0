"""What a whole process costs on the CPU: its start, its memory, `validate`, and a second process on the same cores.

    process_benchmark.py start|memory|validate|sharing MODEL...

Prints Markdown. Open dimensions are 1, and 128 behind the batch.
"""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from models_benchmark import onnx_feed, peer_of, random_array, shape_flags
from timing import PROGRAM, ApiTimer, fusecl, onnx_session, print_head, print_row

MIB = 1 << 20
SHARED_SECONDS = 1


def inputs_of(model):
    if model.suffix == ".onnx":
        return onnx_feed(onnx_session(model), 1).values()
    return [random_array(port["shape"], port["dtype"]) for port in Interpreter(str(model)).get_input_details()]


def write_inputs(model, folder):
    files = []
    for index, array in enumerate(inputs_of(model)):
        files.append(folder / f"input{index}.npy")
        np.save(files[-1], array)
    return files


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
        plan = fusecl("inspect", model, *shape_flags(model, 1))
        weights, arena = plan["constant_bytes"] / MIB, plan["arena_bytes"] / MIB
        print_row(model.stem, weights, arena, peak - idle, 1.2 * (weights + arena) + 32e6 / MIB)


def validate(models, folder):
    print_head("model", "every cache empty, s", "warm, s")
    for model in models:
        files = write_inputs(model, folder)
        with tempfile.TemporaryDirectory() as cache:
            print_row(model.stem, *(measure("validate", model, *files, cache=cache)[0] for _ in range(2)))


def fusecl_together(model, files, processes, **environment):
    timers = [ApiTimer(**environment) for _ in range(processes)]
    for timer in timers:
        timer("open", model, *files)
    with ThreadPoolExecutor(processes) as threads:
        return statistics.mean(threads.map(lambda timer: timer("repeat", SHARED_SECONDS * 1e3), timers))


def repeat_peer(model, ready):
    run = peer_of(model, 1)
    run()
    ready.wait()
    runs, begin = 0, time.perf_counter()
    while time.perf_counter() - begin < SHARED_SECONDS:
        run()
        runs += 1
    return (time.perf_counter() - begin) * 1e3 / runs


def peer_together(model, processes):
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, spawn.Pool(processes) as pool:
        return statistics.mean(pool.starmap(repeat_peer, [(model, manager.Barrier(processes))] * processes, 1))


def sharing(models, folder):
    """The mean time of a run, which unlike the median counts the waits for a core."""
    ours = ("fusecl alone, ms", "two at once, ms", "two, not pinned, ms")
    print_head("model", *ours, "peer alone, ms", "two at once, ms")
    for model in models:
        files = write_inputs(model, folder)
        pinned = [fusecl_together(model, files, processes) for processes in (1, 2)]
        unpinned = fusecl_together(model, files, 2, FUSECL_PIN_THREADS="0")
        print_row(model.stem, *pinned, unpinned, peer_together(model, 1), peer_together(model, 2))


def main():
    tables = {table.__name__: table for table in (start, memory, validate, sharing)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("models", nargs="+", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tables[arguments.table](arguments.models, Path(folder))


if __name__ == "__main__":
    main()
