"""The tables of gpu_benchmark.py. A row's function makes its model file and its peer, and gives a `Match`."""

import itertools
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import gpu_cases
import numpy as np
import torch
import torch._inductor.config
from timing import PROGRAM
from tinygrad_peer import tinygrad

TYPES = {"f32": torch.float32, "f16": torch.float16}
PRECISIONS = tuple(TYPES)
TUNED = ("mobilenet_v2", "resnet50", "minilm")
HELD_OUT = ("efficientnet_b0", "convnext_tiny", "vit_b_16")
SQUARE = 4096
# M, N and K of layers of the tuned models, at batch 32 and then at batch 1.
LAYERS = (
    (25088, 32, 192, "relu"),
    (25088, 512, 128, "relu"),
    (6272, 1024, 256, "relu"),
    (4096, 1536, 384, "gelu"),
    (196, 1024, 256, "relu"),
    (128, 384, 1536, "gelu"),
)
STREAMING = ("softmax", "layer_norm", "add_relu", "gelu", "depthwise", "depthwise_stride_2")


@dataclass
class Match:
    """`ours` and each of `own_peers` are arguments of fusecl's. The fastest peer counts."""

    ours: list
    # Gives functions to time. It is called while fusecl validates.
    compile_peers: Callable[[], list[Callable]] = list
    own_peers: tuple[list, ...] = ()
    note: str = ""
    # What the peer's time is compared with.
    measure: str = "device_ms"


def replayed(function, inputs):
    """A function that replays `function` as a CUDA graph, and waits for it."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch._inductor.config.freezing = True
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        for _ in range(3):
            function(*inputs)
        with torch.cuda.graph(graph):
            function(*inputs)

    def run(_kept_alive=(function, inputs)):
        graph.replay()
        torch.cuda.synchronize()

    return run


def compiled(module, mode="default"):
    return torch.compile(module, dynamic=False, mode=mode)


def on_gpu(case, precision):
    module, inputs = case
    dtype = TYPES[precision]
    return module.eval().to("cuda", dtype), tuple(
        x.to("cuda", dtype if x.is_floating_point() else None) for x in inputs
    )


def model(path, name, batch, precision):
    case = on_gpu(gpu_cases.network(name, batch), "f32")
    gpu_cases.export(*case, path)
    module, (x,) = on_gpu(case, precision)
    if x.is_floating_point():
        module, x = module.to(memory_format=torch.channels_last), x.to(memory_format=torch.channels_last)
    return Match([path, "--precision", precision], lambda: [replayed(compiled(module), (x,))])


def product(path, precision):
    module, (x,) = on_gpu(gpu_cases.square_product(SQUARE), precision)
    gpu_cases.export(module, (x,), path)
    np.save(path.with_suffix(".npy"), x.cpu().numpy())
    ours = [path, path.with_suffix(".npy")]
    subprocess.run(
        [PROGRAM, "run", *ours, "--device", "gpu", "--output", path.parent],
        check=True,
        capture_output=True,
        env=os.environ,
    )
    peer = replayed(module, (x,))
    with torch.no_grad():
        exact = x.double() @ module.weight.double().T
        results = (torch.from_numpy(np.load(path.parent / "output_0.npy")).cuda(), module(x))
        errors = [((result - exact).norm() / exact.norm()).item() for result in results]
    return Match(ours, lambda: [peer], note="error against f64: {:.1e}, and the peer's {:.1e}".format(*errors))


def layer(path, m, n, k, activation, precision):
    module, inputs = on_gpu(gpu_cases.layers(m, n, k, activation), precision)
    gpu_cases.export(module, inputs, path)
    modes = ("default", "max-autotune-no-cudagraphs")
    return Match(
        [path], lambda: [replayed(module, inputs), *(replayed(compiled(module, mode), inputs) for mode in modes)]
    )


def stream(path, kind, precision):
    module, inputs = on_gpu(gpu_cases.streaming(kind), precision)
    gpu_cases.export(module, inputs, path)
    with torch.no_grad():
        moved = sum(tensor.nbytes for tensor in (*inputs, module(*inputs)))
    source = torch.randint(0, 256, (moved // 2,), dtype=torch.uint8, device="cuda")
    return Match([path], lambda: [replayed(torch.empty_like(source).copy_, (source,))], note=f"{moved >> 20} MiB")


def eight_bit(path, name):
    halves = path.with_name("halves.onnx")
    if name == "product":
        gpu_cases.export_8_bit_product(SQUARE, path)
        gpu_cases.export(*on_gpu(gpu_cases.square_product(SQUARE), "f16"), halves)
        return Match([path], own_peers=([halves],))
    gpu_cases.export(*on_gpu(gpu_cases.network(name, 1), "f32"), halves)
    quantized = Path(os.environ["FUSECL_TEST_DATA"]) / "models" / f"{name}_int8.tflite"
    return Match([quantized], own_peers=([halves, "--precision", "f16"],))


def show_gpu_to_tinygrad():
    """It looks at the first OpenCL platform alone."""
    os.environ["DEV"] = "CL"
    from tinygrad.runtime.ops_cl import CLDevice, cl

    platforms, devices = (cl.cl_platform_id * 16)(), (cl.cl_device_id * 1)()
    cl.clGetPlatformIDs(len(platforms), platforms, None)
    next(each for each in platforms if each and cl.clGetDeviceIDs(each, cl.CL_DEVICE_TYPE_GPU, 1, devices, None) == 0)
    CLDevice.device_ids = devices


def portable(path, name):
    show_gpu_to_tinygrad()
    module, (x,) = on_gpu(gpu_cases.network(name, 1), "f32")
    torch.onnx.export(module, (x,), path, dynamo=False, opset_version=17, input_names=["x"])

    def compile_peers():
        peer = tinygrad(path, {"x": x.cpu().numpy()}, gathers_on_device=True)
        with torch.no_grad():
            np.testing.assert_allclose(peer(), module(x).cpu().numpy(), atol=0.02, rtol=0.02)
        return [peer]

    return Match([path, "--kernels", "desktop"], compile_peers, measure="median_ms")


@dataclass(frozen=True)
class Table:
    peer: str
    function: Callable
    rows: tuple
    runs: int = 100


def crossed(*axes):
    return tuple(itertools.product(*axes))


TABLES = {
    "models": Table("PyTorch", model, crossed(TUNED, (1, 32), PRECISIONS)),
    "held_out": Table("PyTorch", model, crossed(HELD_OUT, (1, 8), PRECISIONS)),
    "products": Table("cuBLAS", product, crossed(PRECISIONS), runs=30),
    "layers": Table(
        "PyTorch's best", layer, tuple((*sizes, precision) for precision in PRECISIONS for sizes in LAYERS), runs=30
    ),
    "streaming": Table("a copy", stream, crossed(STREAMING, PRECISIONS), runs=15),
    "eight_bit": Table("fusecl in f16", eight_bit, crossed(("product", "mobilenet_v2"))),
    "portable": Table("tinygrad", portable, crossed(TUNED), runs=30),
}
