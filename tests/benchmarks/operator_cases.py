"""The models of operators_benchmark.py. Each holds one operator, on a picture of the size that it is asked for."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from onnx import helper, numpy_helper

sys.path.append(str(Path(__file__).resolve().parents[1] / "peers"))
from tflite_files import Assembler, options

OPSET = 23


@dataclass(frozen=True)
class Input:
    """Random numbers from `low` up to `high`."""

    shape: tuple
    dtype: str = "float32"
    low: float = -4
    high: float = 4

    def values(self, seed=0):
        numbers = np.random.default_rng(seed).uniform(self.low, self.high, self.shape)
        return numbers > 0 if self.dtype == "bool" else numbers.astype(self.dtype)


@dataclass
class Case:
    """An operand is an `Input`, an array that is a constant, or None if it is absent."""

    operator: str
    note: str
    operands: list
    attributes: dict = field(default_factory=dict)

    def inputs(self):
        return [operand for operand in self.operands if isinstance(operand, Input)]

    def name(self):
        return ", ".join(filter(None, [self.operator, self.note]))


class OnnxCase(Case):
    def write(self, folder):
        names = ["" if operand is None else f"x{index}" for index, operand in enumerate(self.operands)]
        inputs, constants = [], []
        for name, operand in zip(names, self.operands, strict=True):
            if isinstance(operand, Input):
                element = helper.np_dtype_to_tensor_dtype(np.dtype(operand.dtype))
                inputs.append(helper.make_tensor_value_info(name, element, operand.shape))
            elif operand is not None:
                constants.append(numpy_helper.from_array(np.asarray(operand), name))
        results = [
            f"y{index}" for index in range({"TopK": 2, "Split": 2, "DynamicQuantizeLinear": 3}.get(self.operator, 1))
        ]
        node = helper.make_node(self.operator, names, results, **self.attributes)
        outputs = [helper.make_empty_tensor_value_info(name) for name in results]
        graph = helper.make_graph([node], "case", inputs, outputs, constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=10)
        onnx.save(model, folder / "case.onnx")
        return folder / "case.onnx"


class TfliteCase(Case):
    """Its attributes are the options' `table`, and what sets the result apart from the first input."""

    def write(self, folder):
        model = Assembler()

        def scale(dtype):
            return {"scale": 1 / 32} if dtype == "int8" else {}

        def add(operand):
            if isinstance(operand, Input):
                return model.input(operand.shape, operand.dtype, **scale(operand.dtype))
            return -1 if operand is None else model.constant(operand, operand.dtype.name, **scale(operand.dtype))

        dtype = self.attributes.get("dtype", self.inputs()[0].dtype)
        fields = {"dtype": dtype, **scale(dtype), **self.attributes}
        result = model.add(self.operator, [add(operand) for operand in self.operands], **fields)
        # XNNPACK takes only operators whose result's shape is in the file.
        shapes = Interpreter(str(model.write(folder)), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        shapes.allocate_tensors()
        model.graph.tensors[result].shape = shapes.get_output_details()[0]["shape"].tolist()
        return model.write(folder)


def weights(*shape, dtype="float32"):
    bound = 0.1 if dtype == "float32" else 4
    return Input(shape, dtype, -bound, bound).values()


def onnx_case(operator, note, *operands, **attributes):
    return OnnxCase(operator, note, list(operands), attributes)


def onnx_elementwise(n, c, h, w):
    shape = (n, c, h, w)
    x, positive, flags = Input(shape), Input(shape, low=0.01), Input(shape, "bool")
    unary = """Abs Ceil Celu Cos Elu Erf Exp Floor Gelu HardSigmoid HardSwish IsInf IsNaN LeakyRelu Mish Neg Reciprocal
        Relu Round Selu Sigmoid Sign Sin Softplus Softsign Tan Tanh ThresholdedRelu"""
    binary = "Add Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mul Sub Sum"
    yield from (onnx_case(name, "", x) for name in unary.split())
    yield from (onnx_case(name, "", positive) for name in ("Log", "Sqrt"))
    yield from (onnx_case(name, "", x, x) for name in binary.split())
    yield from (onnx_case(name, "", flags, flags) for name in ("And", "Or", "Xor"))
    yield onnx_case("Not", "", flags)
    yield onnx_case("Gelu", "tanh", x, approximate="tanh")
    yield onnx_case("Clip", "", x, np.float32(0), np.float32(3))
    yield onnx_case("Pow", "", positive, x)
    yield onnx_case("Pow", "cube", x, np.float32(3))
    yield onnx_case("PRelu", "", x, weights(c, 1, 1))
    yield onnx_case("Where", "", flags, x, x)
    yield onnx_case("Mul", "by channel", x, Input((c, 1, 1)))
    yield onnx_case("Mul", "by column", x, Input((w,)))
    yield onnx_case("Add", "rows of 3", Input((n * c * h * w // 3, 3)), Input((3,)))
    for dtype in ("float16", "int8", "uint8", "int32", "int64"):
        other = Input(shape, dtype, 1, 50)
        yield onnx_case("Add", dtype, other, other)
        yield onnx_case("Cast", f"from {dtype}", other, to=onnx.TensorProto.FLOAT)
        yield onnx_case("Cast", f"to {dtype}", positive, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
    for dtype in ("int32", "int64"):
        other = Input(shape, dtype, 1, 1000)
        yield from (onnx_case(name, dtype, other, other) for name in ("Div", "Mod"))
    yield onnx_case("QuantizeLinear", "", x, np.float32(1 / 32), np.int8(3))
    yield onnx_case("DequantizeLinear", "", Input(shape, "int8"), np.float32(1 / 32), np.int8(3))
    yield onnx_case("DynamicQuantizeLinear", "", x)


def onnx_reductions(n, c, h, w):
    shape = (n, c, h, w)
    x, positive = Input(shape), Input(shape, low=0.99, high=1.01)
    for kind in ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"):
        yield onnx_case(f"Reduce{kind}", "", positive, [3])
    for note, axes in (("channels", [1]), ("batch and picture", [0, 2, 3]), ("all", [0, 1, 2, 3])):
        yield from (onnx_case(name, note, positive, axes) for name in ("ReduceSum", "ReduceMax"))
    yield onnx_case("ReduceSum", "rows of 3", Input((n * c * h * w // 3, 3)), [1])
    yield onnx_case("ReduceSum", "3 columns", Input((n * c * h * w // 3, 3), low=0), [0])
    yield from (
        onnx_case("ReduceMax", dtype, Input(shape, dtype, 0, 100), [3]) for dtype in ("uint8", "int32", "int64")
    )
    for name in ("ArgMax", "ArgMin", "Softmax", "LogSoftmax", "LpNormalization"):
        yield onnx_case(name, "", x, axis=3)
        yield onnx_case(name, "channels", x, axis=1)
    yield onnx_case("Softmax", "float16", Input(shape, "float16"))
    yield onnx_case("Softmax", "one row", Input((1, n * c * h * w)))
    yield onnx_case("CumSum", "", positive, np.int64(3))
    yield onnx_case("CumSum", "channels", positive, np.int64(1))
    yield onnx_case("TopK", "5 of a row", x, [5])
    yield onnx_case("TopK", "100 of a picture", Input((n * c, h * w)), [100])
    yield onnx_case("TopK", "1,000 of all", Input((1, n * c * h * w)), [1000])
    yield onnx_case("LayerNormalization", "", x, weights(w), weights(w))
    yield onnx_case("RMSNormalization", "", x, weights(w))
    yield onnx_case("InstanceNormalization", "", x, weights(c), weights(c))
    yield onnx_case("GroupNormalization", "", x, weights(c), weights(c), num_groups=4)
    yield onnx_case("BatchNormalization", "", x, weights(c), weights(c), weights(c), 1 + weights(c))
    yield onnx_case("LRN", "", x, size=5)
    yield from (onnx_case(name, "", x) for name in ("GlobalAveragePool", "GlobalMaxPool"))


def onnx_movement(n, c, h, w):
    shape = (n, c, h, w)
    x = Input(shape)
    yield onnx_case("Reshape", "", x, [n, -1])
    for note, order in (("channels last", [0, 2, 3, 1]), ("last two", [0, 1, 3, 2]), ("outer", [0, 2, 1, 3])):
        yield onnx_case("Transpose", note, x, perm=order)
    yield onnx_case("Transpose", "3 channels last", Input((n, 3, h * c // 3, w)), perm=[0, 2, 3, 1])
    yield onnx_case("Transpose", "3 channels first", Input((n, h * c // 3, w, 3)), perm=[0, 3, 1, 2])
    for dtype in ("float32", "float16", "uint8", "int64"):
        yield onnx_case("Transpose", f"{dtype} matrix", Input((c * h, n * w), dtype, 0, 100))
    yield onnx_case("Concat", "channels", x, x, axis=1)
    yield onnx_case("Concat", "columns", x, x, axis=3)
    yield onnx_case("Split", "", x, axis=1, num_outputs=2)
    yield onnx_case("Slice", "", x, [1, 1], [-1, -1], [2, 3])
    yield onnx_case("Slice", "every other", x, [0], [w], [3], [2])
    yield onnx_case("Slice", "reversed", x, [-1], [-w - 1], [3], [-1])
    for mode in ("constant", "reflect", "edge"):
        yield onnx_case("Pad", mode, x, [0, 0, 2, 2, 0, 0, 2, 2], mode=mode)
    yield onnx_case("Expand", "", Input((n, c, 1, w)), list(shape))
    yield onnx_case("Tile", "", Input((n, c // 2, h, w // 2)), [1, 2, 1, 2])
    yield onnx_case("Trilu", "", x)
    yield onnx_case("DepthToSpace", "", x, blocksize=2)
    yield onnx_case("SpaceToDepth", "", Input((n, c, h - 1, w - 1)), blocksize=2)
    yield onnx_case("Gather", "rows", Input((n * c * h, w)), Input((n * c * h,), "int64", 0, n * c * h))
    yield onnx_case("Gather", "columns", x, Input((w,), "int64", 0, w), axis=3)
    yield onnx_case("GatherElements", "", x, Input(shape, "int64", 0, w), axis=3)
    yield onnx_case("GatherND", "", Input((c, h, w)), Input((n * c * h, 2), "int64", 0, min(c, h)))
    yield onnx_case("ScatterND", "", x, np.array([[0, 1], [0, 5]]), Input((2, h, w)))
    half = Input((n, c, h // 2, w // 2))
    for mode in ("nearest", "linear", "cubic"):
        yield onnx_case("Resize", f"{mode}, up", half, None, np.float32([1, 1, 2, 2]), mode=mode)
    yield onnx_case("Resize", "linear, down", x, None, None, [n, c, h * 2 // 5, w * 2 // 5], mode="linear")
    picture = Input((n, 3, h * c // 6, w // 2))
    yield onnx_case("Resize", "linear, 3 channels", picture, None, np.float32([1, 1, 2, 2]), mode="linear")


def onnx_products(n, c, h, w):
    x, same = Input((n, c, h, w)), {"pads": [1, 1, 1, 1]}
    yield onnx_case("MaxPool", "", x, kernel_shape=[3, 3], strides=[2, 2], **same)
    yield onnx_case("AveragePool", "", x, kernel_shape=[3, 3], **same)
    yield onnx_case("Conv", "1 x 1", x, weights(c, c, 1, 1))
    yield onnx_case("Conv", "3 x 3", x, weights(c, c, 3, 3), **same)
    yield onnx_case("Conv", "4 groups", x, weights(c, c // 4, 3, 3), group=4, **same)
    yield onnx_case("Conv", "depthwise", x, weights(c, 1, 3, 3), group=c, **same)
    yield onnx_case("Conv", "1D", Input((n, c, h * w)), weights(c, c, 5))
    yield onnx_case("Conv", "3D", Input((n, c // 4, 4, h, w)), weights(c // 4, c // 4, 3, 3, 3))
    yield onnx_case("ConvTranspose", "", Input((n, c, h // 2, w // 2)), weights(c, c, 4, 4), strides=[2, 2], **same)
    yield onnx_case("Gemm", "", Input((n * c * h, w)), weights(h, w), weights(h), transB=1)
    yield onnx_case("MatMul", "batched", x, Input((n, c, w, h)))
    yield onnx_case("MatMul", "float16", Input((n * c * h, w), "float16"), weights(w, h).astype("float16"))
    yield onnx_case("MatMul", "by a vector", x, weights(w))
    yield onnx_case("Attention", "", *[Input((n, 4, 3 * h, c), low=-1, high=1)] * 3)
    steps, zero, unit = Input((n * c * h, w), "uint8", 0, 128), np.uint8(64), np.float32(1 / 32)
    yield onnx_case("MatMulInteger", "", steps, weights(w, h, dtype="int8"), zero)
    scaling = (unit, np.int8(0), unit, zero)
    yield onnx_case("QLinearMatMul", "", steps, unit, zero, weights(w, h, dtype="int8"), *scaling)
    picture = Input((n, c, h, w), "uint8", 0, 128)
    yield onnx_case("QLinearConv", "", picture, unit, zero, weights(c, c, 3, 3, dtype="int8"), *scaling)


def tflite_cases(n, c, h, w):
    for dtype in ("float32", "int8"):
        bound = 4 if dtype == "float32" else 127
        x = Input((n, h, w, c), dtype, -bound, bound)
        half = Input((n, h // 2, w // 2, c), dtype, -bound, bound)
        photo = Input((n, h * c // 6, w // 2, 3), dtype, -bound, bound)

        def case(operator, *operands, note="", dtype_name=dtype, **attributes):
            listed = [np.int32(operand) if isinstance(operand, list | int) else operand for operand in operands]
            return TfliteCase(operator, ", ".join(filter(None, [note, dtype_name])), listed, attributes)

        def fixed(scale, zero_point, name=dtype):
            return {"scale": scale, "zero_point": zero_point} if name == "int8" else {}

        strides = {"strideW": 1, "strideH": 1}
        yield from (case(name, x) for name in ("ABS", "RELU6", "HARD_SWISH", "ELU"))
        yield case("LOGISTIC", x, **fixed(1 / 256, -128))
        yield case("TANH", x, **fixed(1 / 128, 0))
        yield case("LEAKY_RELU", x, table=options("LeakyRelu", alpha=0.25))
        yield from (case(name.upper(), x, x, table=options(name)) for name in ("Add", "Sub", "Mul"))
        yield from (case(name, x, x) for name in ("MAXIMUM", "SQUARED_DIFFERENCE"))
        yield case("LESS", x, x, dtype="bool")
        yield case("PRELU", x, weights(1, 1, c, dtype=dtype))
        yield case("SOFTMAX", x, table=options("Softmax", beta=1), **fixed(1 / 256, -128))
        yield case("L2_NORMALIZATION", x, table=options("L2Norm"), **fixed(1 / 128, 0))
        yield case("MEAN", x, [1, 2], table=options("Reducer"))
        yield from (case(name, x, [3], table=options("Reducer")) for name in ("SUM", "REDUCE_MAX"))
        yield case("ARG_MAX", x, 3, table=options("ArgMax", outputType=2), dtype="int32")
        for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
            yield case(name, x, table=options("Pool2D", filterWidth=3, filterHeight=3, **strides))
        for name in ("Bilinear", "NearestNeighbor"):
            operator = "RESIZE_BILINEAR" if name == "Bilinear" else "RESIZE_NEAREST_NEIGHBOR"
            yield case(operator, half, [h - 1, w - 1], table=options(f"Resize{name}"))
            yield case(operator, photo, [h * c // 3, w - 1], note="3 channels", table=options(f"Resize{name}"))
        yield case("TRANSPOSE", x, [0, 3, 1, 2])
        yield case("CONCATENATION", x, x, table=options("Concatenation", axis=3))
        yield case("PAD", x, [[0, 0], [1, 1], [1, 1], [0, 0]])
        yield case("MIRROR_PAD", x, [[0, 0], [1, 1], [1, 1], [0, 0]], table=options("MirrorPad"))
        yield case("SLICE", x, [0, 1, 1, 0], [n, h - 2, w - 2, c // 2])
        yield case("REVERSE_V2", x, [2])
        yield case("DEPTH_TO_SPACE", x, table=options("DepthToSpace", blockSize=2))
        yield case("SPACE_TO_BATCH_ND", x, [2, 2], [[0, 1], [0, 1]])
        yield case("GATHER", x, Input((w,), "int32", 0, w), table=options("Gather", axis=2))
        if dtype == "int8":
            yield case("DEQUANTIZE", x, dtype="float32")
        else:
            yield case("QUANTIZE", x, dtype="int8")


GROUPS = {
    "Element-wise operators, ONNX": onnx_elementwise,
    "Reductions and normalisations, ONNX": onnx_reductions,
    "Moving and resizing, ONNX": onnx_movement,
    "Windows and products, ONNX": onnx_products,
    "TFLite": tflite_cases,
}
