"""Writes the fuzzers' seeds into the folders npy, onnx and tflite of the given one."""

import copy
import itertools
import logging
import sys
from pathlib import Path

import numpy as np
import onnx

REPOSITORY = Path(__file__).resolve().parents[2]
ONNX_TESTS = Path("/usr/share/libonnx-testdata/data")
MAX_BYTES = 32768
sys.path.append(str(REPOSITORY / "tests" / "peers"))

import onnx_peer  # noqa: E402
import test_onnx_operators  # noqa: E402
import test_tflite_operators as cases  # noqa: E402
import tflite_files  # noqa: E402


def write_npy(folder):
    kinds = ["<f4", "<f2", ">f8", "i1", "u1", ">i2", "<u2", "<i4", ">u4", "<i8", "<u8", "?"]
    for number, (kind, shape) in enumerate(itertools.product(kinds, [(), (0,), (2, 3), (2, 1, 2)])):
        array = np.arange(np.prod(shape)).astype(kind).reshape(shape, order="CF"[number % 2])
        with open(folder / f"{number}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version=(1 + number % 3, 0))


def leading_to(model, last):
    """A model of one operator and those that it needs. Small seeds run faster, and survive more mutations."""
    model = copy.deepcopy(model)
    graph = model.subgraphs[0]
    graph.outputs = list(graph.operators[last].outputs)
    used, operators = set(graph.outputs), []
    for operator in reversed(graph.operators[: last + 1]):
        if used & set(operator.outputs):
            used |= {*operator.inputs, *operator.outputs}
            operators.insert(0, operator)
    places = {tensor: place for place, tensor in enumerate(sorted(used - {-1}))}
    graph.operators, graph.tensors = operators, [graph.tensors[tensor] for tensor in places]
    graph.inputs = [tensor for tensor in graph.inputs if tensor in places]
    for part in [graph, *operators]:
        part.inputs, part.outputs = ([places.get(at, -1) for at in side] for side in (part.inputs, part.outputs))
    codes = model.operatorCodes
    model.operatorCodes, buffers, model.buffers = [], model.buffers, model.buffers[:1]
    for subgraph in model.subgraphs:
        for operator in subgraph.operators:
            model.operatorCodes.append(codes[operator.opcodeIndex])
            operator.opcodeIndex = len(model.operatorCodes) - 1
        for tensor in subgraph.tensors:
            model.buffers.append(buffers[tensor.buffer])
            tensor.buffer = len(model.buffers) - 1
    model.signatureDefs = model.metadata = model.metadataBuffer = None
    return model


def write_tflite(folder):
    files = [*sorted(tflite_files.FIXTURES.glob("*.tflite")), REPOSITORY / "examples" / "demo" / "fashion.tflite"]
    assemblers = [assemble() for assemble in cases.ASSEMBLED] + [cases.mediapipe_convolution(1)]
    assemblers += [cases.detector(num_classes=4, nms_score_threshold=0.5, use_regular_nms=on) for on in (False, True)]
    files += [tflite_files.write(each.model, folder / f"assembled_{at}.tflite") for at, each in enumerate(assemblers)]
    for path in files:
        (folder / path.name).write_bytes(path.read_bytes())
        model = tflite_files.read(path)
        for last in range(len(model.subgraphs[0].operators) if path.stat().st_size < MAX_BYTES else 0):
            tflite_files.write(leading_to(model, last), folder / f"{path.stem}_{last}.tflite")


def write_attention(path):
    model = onnx_peer.Builder()
    x = model.input(model.random(2, 8, 8))
    heads = [model.Reshape(model.MatMul(x, model.random(8, 8)), [2, 8, 2, 4]) for _ in range(3)]
    orders = [0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]
    queries, keys, values = (model.Transpose(head, perm=order) for head, order in zip(heads, orders, strict=True))
    weights = model.Softmax(model.Add(model.MatMul(queries, keys), model.random(8)))
    mixed = model.Reshape(model.Transpose(model.MatMul(weights, values), perm=orders[0]), [2, 8, 8])
    model.save(path, model.LayerNormalization(model.Add(mixed, x), model.random(8)))


def write_onnx(folder):
    logging.disable(logging.WARNING)  # The quantizer gives advice.
    write_attention(folder / "attention.onnx")
    source, inputs = test_onnx_operators.residual_network(folder / "residual.onnx")
    test_onnx_operators.quantize(source, folder / "quantized.onnx", [inputs], per_channel=True)
    # Each of ONNX's own tests, with constants for all inputs but the first, for all of them, and for none.
    for path in sorted(ONNX_TESTS.glob("*/*/model.onnx")):
        tensors = [onnx.load_tensor(file) for file in sorted(path.parent.glob("*_0/input_*.pb")) if is_plain(path)]
        for first in {0, min(1, len(tensors)), len(tensors)}:
            model = onnx.load(path)
            for tensor, port in list(zip(tensors, model.graph.input, strict=False))[first:]:
                tensor.name = port.name
                model.graph.initializer.append(tensor)
            if model.ByteSize() < MAX_BYTES:
                onnx.save(model, folder / f"{path.parent.name}_{first}.onnx")


def is_plain(path):
    return all(port.type.HasField("tensor_type") for port in onnx.load(path).graph.input)


for name, write in {"npy": write_npy, "onnx": write_onnx, "tflite": write_tflite}.items():
    (Path(sys.argv[1]) / name).mkdir(parents=True, exist_ok=True)
    write(Path(sys.argv[1]) / name)
