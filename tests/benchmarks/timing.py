"""What the surveys share: timing a peer, timing fusecl's C++ API and its command line, and printing tables."""

import json
import multiprocessing
import os
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

PROGRAM = Path(os.environ.get("FUSECL_PROGRAM", Path(__file__).resolve().parents[2] / "build" / "fusecl"))
THREADS = len(os.sched_getaffinity(0))


def times_ms(action, runs, seconds):
    """The time of each call: at least `runs` of them, for at least `seconds`."""
    times, end = [], time.perf_counter() + seconds
    while len(times) < runs or time.perf_counter() < end:
        start = time.perf_counter()
        action()
        times.append((time.perf_counter() - start) * 1e3)
    return times


def median_ms(action, runs=5, seconds=0.015):
    """After one call that is not timed. The defaults are api_timer's."""
    action()
    return statistics.median(times_ms(action, runs, seconds))


class RefusalError(Exception):
    """A timer has ended instead of answering. It has said why."""


class Timer:
    """A process that answers each call with milliseconds: see api_timer.cpp.

    It is stopped between calls, because the peers' threads spin after their work and would slow down the next turn.
    """

    def __init__(self, name, *command, **environment):
        self.name = name
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(command, env=os.environ | environment, **pipes)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def __call__(self, *words):
        self.process.send_signal(signal.SIGCONT)
        print(*words, sep="\t", file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise RefusalError(f"{self.name} refuses it")
        self.process.send_signal(signal.SIGSTOP)
        return float(answer)


def api_timer(**environment):
    return Timer("fusecl", PROGRAM.with_name("api_timer"), **environment)


def peer_timer():
    return Timer("the peer", sys.executable, Path(__file__).with_name("peer_timer.py"))


def in_own_process(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def fusecl(*words):
    command = [PROGRAM, *map(str, words), "--device", "cpu", "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def accepted(models):
    """The models that fusecl takes. It says why it refuses each of the others."""
    command = [PROGRAM, "inspect", "--device", "cpu"]
    return [model for model in models if subprocess.run([*command, model], stdout=subprocess.DEVNULL).returncode == 0]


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
