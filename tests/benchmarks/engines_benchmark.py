"""ONNX models on the CPU's OpenCL driver, beside the other engines that run on OpenCL. Prints Markdown.

    engines_benchmark.py FOLDER MODEL.onnx...

It needs the packages of engines-requirements.txt, and PoCL. Each engine runs each model at batch 1 in a process of its
own, from host input to host output. A time counts only if the result is ONNX Runtime's and PoCL built kernels for it.
FOLDER keeps each finished time, so a second call goes on where the first stopped. Other files are skipped.
"""

import argparse
import json
import os
import sys
from pathlib import Path

import numpy as np
from model_inputs import random_inputs, shape_flags
from timing import fusecl, in_own_process, median_ms, onnx_session, print_head, print_row
from tinygrad_peer import tinygrad


def opencv(model, feed):
    os.environ |= {"OPENCV_OPENCL_DEVICE": ":CPU:0", "OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES": "1"}
    import cv2

    net = cv2.dnn.readNetFromONNX(str(model))
    net.setPreferableBackend(cv2.dnn.DNN_BACKEND_OPENCV)
    net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)

    def run():
        for name, array in feed.items():
            net.setInput(array, name)
        return net.forward()

    return run


def measure(engine, model, cache):
    """The milliseconds, or why there are none."""
    os.environ["POCL_CACHE_DIR"] = str(cache)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # OpenCV prints its build logs.
    session = onnx_session(model)
    feed = random_inputs(model)
    want = session.run(None, feed)[0]
    del session
    try:
        run = engine(model, feed)
        got = run()
    except Exception as error:
        print(f"{engine.__name__}, {model.name}: {error}", file=sys.stderr)
        return "fails"
    if not any(cache.rglob("*.so")):
        return "not on OpenCL"
    if got.size != want.size or not np.linalg.norm(got.ravel() - want.ravel()) < 1e-2 * np.linalg.norm(want):
        return "wrong result"
    return median_ms(run, runs=3)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="+", type=Path)
    arguments = parser.parse_args()
    engines = (tinygrad, opencv)
    print_head("model", "fusecl, ms", *(f"{engine.__name__}, ms" for engine in engines), "speed-up over the faster")
    for model in (path for path in arguments.models if path.suffix == ".onnx"):
        times = []
        for engine in engines:
            cache = arguments.folder / f"{model.stem}-{engine.__name__}"
            cache.mkdir(parents=True, exist_ok=True)
            record = cache / "time.json"
            if not record.exists():
                record.write_text(json.dumps(in_own_process(measure, engine, model, cache)))
            times.append(json.loads(record.read_text()))
        ours = fusecl("bench", model, *shape_flags(model))["median_ms"]
        measured = [time for time in times if isinstance(time, float)]
        print_row(model.stem, ours, *times, min(measured) / ours if measured else "-")


if __name__ == "__main__":
    main()
