"""What a whole process costs on the CPU, through the command line: its start, its memory, and `validate`.

    process_benchmark.py start|memory|validate MODEL...

Prints Markdown. Open dimensions are 1, and 128 behind the batch.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from models_benchmark import onnx_shape, random_array, shape_flags
from timing import PROGRAM, fusecl, onnx_session, print_head, print_row

MIB = 1 << 20


def ports_of(model):
    """The shape and the type of each input."""
    if model.suffix == ".tflite":
        ports = Interpreter(str(model)).get_input_details()
        return [(port["shape"].tolist(), port["dtype"]) for port in ports]
    types = {"tensor(float)": np.float32, "tensor(int64)": np.int64}
    return [(onnx_shape(port, 1), types[port.type]) for port in onnx_session(model).get_inputs()]


def write_inputs(model, folder):
    files = []
    for index, (shape, dtype) in enumerate(ports_of(model)):
        files.append(folder / f"input{index}.npy")
        np.save(files[-1], random_array(shape, dtype))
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


def main():
    tables = {table.__name__: table for table in (start, memory, validate)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("models", nargs="+", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tables[arguments.table](arguments.models, Path(folder))


if __name__ == "__main__":
    main()
