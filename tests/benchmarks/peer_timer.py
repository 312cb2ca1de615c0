"""Answers api_timer.cpp's `open`, `median` and `mean` with LiteRT's XNNPACK (.tflite) or ONNX Runtime (.onnx)."""

import statistics
import sys

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from timing import THREADS, median_ms, onnx_session, times_ms


def litert(model, arrays):
    interpreter = Interpreter(model, num_threads=THREADS)
    interpreter.allocate_tensors()
    for port, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.set_tensor(port["index"], array)
    return interpreter.invoke


def onnx_runtime(model, arrays):
    session = onnx_session(model)
    feed = {port.name: array for port, array in zip(session.get_inputs(), arrays, strict=True)}
    return lambda: session.run(None, feed)


def main():
    for line in sys.stdin:
        request, argument, *files = line.rstrip("\n").split("\t")
        if request == "open":
            run = (litert if argument.endswith(".tflite") else onnx_runtime)(argument, list(map(np.load, files)))
            print(median_ms(run, runs=1, seconds=0), flush=True)
        else:
            summary = {"median": statistics.median, "mean": statistics.mean}[request]
            print(summary(times_ms(run, runs=1, seconds=float(argument) / 1e3)), flush=True)


if __name__ == "__main__":
    main()
