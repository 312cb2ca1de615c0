"""Running LiteRT, and holding fusecl's results against it."""

import numpy as np
import tflite_files
from ai_edge_litert.interpreter import Interpreter, OpResolverType

FLOAT_TOLERANCE = 1e-4
# Where LiteRT quantizes float activations at run time, and fusecl does not.
HYBRID_TOLERANCE = 3e-2
BIT_EXACT = {"CONV_2D", "DEPTHWISE_CONV_2D", "ADD", "SUB", "MUL"}


class LiteRT:
    def __init__(self, model, kernels=OpResolverType.BUILTIN_REF, keep_tensors=False):
        self.interpreter = Interpreter(
            str(model), experimental_op_resolver_type=kernels, experimental_preserve_all_tensors=keep_tensors
        )
        self.inputs = self.interpreter.get_input_details()

    def run(self, inputs):
        for port, array in zip(self.inputs, inputs, strict=True):
            if array.shape != tuple(port["shape"]):
                self.interpreter.resize_tensor_input(port["index"], array.shape)
        self.interpreter.allocate_tensors()
        for port, array in zip(self.inputs, inputs, strict=True):
            self.interpreter.set_tensor(port["index"], array)
        self.interpreter.invoke()
        return [self.interpreter.get_tensor(port["index"]) for port in self.interpreter.get_output_details()]


def random_inputs(model, seed=0):
    """Floats from ±1, 8-bit integers from their whole range, and other types from 0 to 2."""
    random = np.random.default_rng(seed)

    def draw(shape, dtype):
        if dtype in (np.int8, np.uint8):
            return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
        return (random.uniform(-1, 1, shape) if dtype == np.float32 else random.integers(0, 3, shape)).astype(dtype)

    return [draw(port["shape"], port["dtype"]) for port in LiteRT(model).inputs]


def distance(got, want):
    """The relative error of floats, and the largest difference of integers. NaN and infinity match only themselves."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    is_float = got.dtype.kind == "f"
    got, want = got.astype(np.float64), want.astype(np.float64)
    finite = np.isfinite(got) & np.isfinite(want)
    if not np.array_equal(got[~finite], want[~finite], equal_nan=True):
        return np.inf
    difference = got[finite] - want[finite]
    if is_float:
        return np.linalg.norm(difference) / max(np.linalg.norm(want[finite]), 1e-30)
    return np.abs(difference).max(initial=0)


def tolerance_for(array, floats=FLOAT_TOLERANCE):
    return floats if array.dtype.kind == "f" else int(array.dtype in (np.int8, np.uint8))


def assert_close(got, want, floats=FLOAT_TOLERANCE):
    pairs = enumerate(zip(got, want, strict=True))
    wrong = {index: distance(a, b) for index, (a, b) in pairs if distance(a, b) > tolerance_for(b, floats)}
    assert not wrong, f"the errors of these outputs are too large: {wrong}"


def assert_layers_match(fusecl, path, inputs, folder):
    """Runs every operator of the model on the tensors that LiteRT's reference kernels gave it."""
    peer = LiteRT(path, keep_tensors=True)
    peer.run(inputs)
    tensor = peer.interpreter.get_tensor
    model = tflite_files.read(path)
    layer_inputs = [np.asarray(tensor(int(index))) for index in tflite_files.separate_layers(model)]
    results = iter(fusecl.run(tflite_files.write(model, folder / "layers.tflite"), *layer_inputs))
    wrong = []
    for position, operator in enumerate(model.subgraphs[0].operators):
        name = tflite_files.operator_name(model, operator)
        for index in operator.outputs:
            want = tensor(int(index))
            error = distance(next(results), want)
            if error > (0 if name in BIT_EXACT and want.dtype.kind != "f" else tolerance_for(want)):
                wrong.append(f"node {position} ({name}): {error}")
    assert not wrong
