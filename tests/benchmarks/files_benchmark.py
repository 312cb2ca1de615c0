"""Reading pictures, arrays and models through the C++ API, beside Pillow, NumPy, ONNX Runtime and LiteRT.

    files_benchmark.py [MODEL...]

Prints Markdown. The files are in the system's cache. The peers' import ends with a session that is ready to run, and
so does "load", which is `fusecl bench`'s, with the driver's cache filled.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from model_inputs import shape_flags
from PIL import Image
from timing import THREADS, accepted, api_timer, fusecl, median_ms, onnx_session, print_head, print_row


def photograph(width, height):
    """Smooth shapes under a little noise, which compress about as well as a camera's picture."""
    random = np.random.default_rng(0)
    shapes = Image.fromarray(random.integers(10, 246, (height // 40, width // 40, 3), np.uint8))
    smooth = np.asarray(shapes.resize((width, height), Image.BICUBIC), np.float32)
    return Image.fromarray((smooth + random.normal(0, 3, smooth.shape)).clip(0, 255).astype(np.uint8))


def decode(path):
    return np.asarray(Image.open(path).convert("RGB"))


def prepare(picture):
    return np.asarray(picture.resize((224, 224), Image.BICUBIC), np.float32) / 255


def compare(name, ours, peer):
    print_row(name, ours, peer, f"{peer / ours:.2f}")


def pictures_and_arrays(timer, folder):
    print_head("work", "fusecl, ms", "Pillow or NumPy, ms", "speed-up")
    for width, height in ((320, 240), (2592, 1944)):
        picture, size = photograph(width, height), f"{width} x {height}"
        for suffix in ("jpeg", "png", "bmp"):
            path = folder / f"picture.{suffix}"
            picture.save(path)
            compare(f"decode {suffix.upper()}, {size}", timer("decode", path), median_ms(partial(decode, path)))
        compare(f"{size} to f32[1, 224, 224, 3]", timer("prepare", path), median_ms(partial(prepare, picture)))
        array, path, copy = np.asarray(picture, np.float32), folder / "array.npy", folder / "copy.npy"
        np.save(path, array)
        compare(f"load .npy, {size} x 3", timer("load_npy", path), median_ms(partial(np.load, path)))
        compare(f"save .npy, {size} x 3", timer("save_npy", path, copy), median_ms(partial(np.save, copy, array)))


def open_with_peer(model):
    if model.suffix == ".onnx":
        onnx_session(model)
    else:
        Interpreter(str(model), num_threads=THREADS).allocate_tensors()


def time_peer(model):
    try:
        return median_ms(partial(open_with_peer, model), runs=1)
    except RuntimeError:
        return "refused"


def imports(timer, models):
    print_head("model", "import, ms", "load, ms", "peer's load, ms")
    for model in models:
        load = min(fusecl("bench", model, "--runs", 1, *shape_flags(model))["load_ms"] for _ in range(2))
        print_row(model.name, timer("import", model), load, time_peer(model))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", type=Path)
    arguments = parser.parse_args()
    with api_timer() as timer, tempfile.TemporaryDirectory() as folder:
        pictures_and_arrays(timer, Path(folder))
        if arguments.models:
            imports(timer, accepted(arguments.models))


if __name__ == "__main__":
    main()
