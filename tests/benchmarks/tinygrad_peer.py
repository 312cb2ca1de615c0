"""An ONNX model on tinygrad's OpenCL back end, for the CPU's benchmark and the GPU's."""

import os


def tinygrad(model, feed, gathers_on_device=False):
    """`gathers_on_device` avoids its shortcut for constant indices, which needs clang and fails on a matrix."""
    os.environ["DEV"] = "CL"
    from tinygrad import Tensor, TinyJit
    from tinygrad.nn.onnx import OnnxRunner

    runner = OnnxRunner(model)
    if gathers_on_device:
        runner.const_names.clear()
    replay = TinyJit(lambda **inputs: next(iter(runner(inputs).values())).realize())

    def run():
        return replay(**{name: Tensor(array).realize() for name, array in feed.items()}).numpy()

    run()  # The second call records the launches, and later ones replay them.
    return run
