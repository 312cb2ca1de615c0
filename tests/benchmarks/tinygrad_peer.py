"""An ONNX model on tinygrad's OpenCL back end, for the CPU's benchmark and the GPU's."""

import os


def tinygrad(model, feed):
    os.environ["DEV"] = "CL"
    from tinygrad import Tensor, TinyJit
    from tinygrad.nn.onnx import OnnxRunner

    runner = OnnxRunner(model)
    replay = TinyJit(lambda **inputs: next(iter(runner(inputs).values())).realize())

    def run():
        return replay(**{name: Tensor(array).realize() for name, array in feed.items()}).numpy()

    run()  # The second call records the launches, and later ones replay them.
    return run
