"""Every operator against LiteRT: in files from the converter, and in files assembled with the options it never sets."""

import re
import struct

import numpy as np
import pytest
import tflite_files
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from flatbuffers import flexbuffers
from litert_peer import (
    FLOAT_TOLERANCE,
    HYBRID_TOLERANCE,
    LiteRT,
    assert_close,
    assert_layers_match,
    random_inputs,
)
from tflite_files import FIXTURES, Assembler, options

Activation = schema.ActivationFunctionType
CONVERTED = sorted(path.stem for path in FIXTURES.glob("*.tflite"))


def fixture(name):
    return FIXTURES / f"{name}.tflite"


def uniform(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape)


def assert_varied(outputs):
    """A result that is clamped nearly everywhere would match whatever was computed."""
    for index, output in enumerate(outputs):
        if output.size > 10 and output.dtype != bool:
            assert np.unique(output, return_counts=True)[1].max() < 0.9 * output.size, f"output {index}"


def compare(fusecl, path, inputs, folder, floats=FLOAT_TOLERANCE):
    # The reference kernel of LOCAL_RESPONSE_NORMALIZATION drops its window's last channel, unlike every other.
    kernels = (
        OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES if "functions" in path.name else OpResolverType.BUILTIN_REF
    )
    want = LiteRT(path, kernels).run(inputs)
    assert_varied(want)
    if any(name in path.name for name in ("int8", "eight_bits")):
        assert_layers_match(fusecl, path, inputs, folder)
    else:
        assert_close(fusecl.run(path, *inputs), want, floats)


@pytest.mark.parametrize("name", [name for name in CONVERTED if not name.startswith(("half", "open", "one_item"))])
def test_converted_model(fusecl, tmp_path, name):
    inputs = random_inputs(fixture(name))
    if name.startswith("special_values"):
        (at,) = [at for at, port in enumerate(LiteRT(fixture(name)).inputs) if "special" in port["name"]]
        inputs[at][1, :3] = np.nan, np.inf, -np.inf
    compare(fusecl, fixture(name), inputs, tmp_path, HYBRID_TOLERANCE if "hybrid" in name else FLOAT_TOLERANCE)


def test_fused_integer_layers_round_and_clamp_between_them(fusecl):
    path = fixture("fusion_int8")
    inputs = random_inputs(path)
    peer = LiteRT(path)
    got, want = fusecl.run(path, *inputs), peer.run(inputs)
    ports = peer.interpreter.get_signature_runner().get_output_details()
    order = [port["index"] for port in peer.interpreter.get_output_details()]
    for name in ("two_convolutions", "input_residual", "constant_residual", "squared", "widened", "smaller_first"):
        at = order.index(ports[name]["index"])
        np.testing.assert_allclose(got[at], want[at], rtol=1e-6, err_msg=name)


def test_open_dimensions_follow_the_input(fusecl):
    inputs = [uniform(3, 7, 10, 3).astype(np.float32)]
    assert_close(fusecl.run(fixture("open_shapes_f32"), *inputs), LiteRT(fixture("open_shapes_f32")).run(inputs))


@pytest.mark.parametrize(("name", "batch"), [("one_item_f32", 5), ("one_item_int8", 2), ("one_item_only_f32", 3)])
def test_batch_equals_single_runs(fusecl, name, batch):
    items = [random_inputs(fixture(name), seed)[0] for seed in range(batch)]
    singles = [fusecl.run(fixture(name), item) for item in items]
    together = fusecl.run(fixture(name), np.concatenate(items), "--batch", batch)
    assert_close(together, [np.concatenate(parts) for parts in zip(*singles, strict=True)])
    assert_close(singles[0], LiteRT(fixture(name)).run(items[:1]), 2e-2 if "int8" in name else FLOAT_TOLERANCE)


def reversed_slice(model, x):
    bounds = [model.constant(values, "int32") for values in ([0, 0], [0, 0], [-1, 1])]
    model.add("STRIDED_SLICE", [x, *bounds], options("StridedSlice", beginMask=3, endMask=3))


def row_sums(model, x):
    return model.add("SUM", [x, model.constant([1], "int32")], options("Reducer"))


def zero_indices(model, x):
    small = model.add("MUL", [row_sums(model, x), model.constant(0.1)], options("Mul"))
    return model.add("CAST", [small], dtype="int32")


# On a batch of 3, each of these would have the right shape and the wrong elements.
MIXERS = {
    "broadcast": lambda model, x: model.add("SUB", [x, row_sums(model, x)], options("Sub")),
    "cumsum": lambda model, x: model.add("CUMSUM", [x, model.constant(0, "int32")], options("Cumsum")),
    "gather": lambda model, x: model.add("GATHER", [x, zero_indices(model, x)], options("Gather")),
    "reverse": lambda model, x: model.add("REVERSE_V2", [x, model.constant([0], "int32")]),
    "slice": reversed_slice,
    "softmax": lambda model, x: model.add("SOFTMAX", [row_sums(model, x)], options("Softmax", beta=1)),
}


@pytest.mark.parametrize("name", MIXERS)
def test_items_stay_apart_where_the_shapes_do_not_show_it(fusecl, tmp_path, name):
    model = Assembler()
    MIXERS[name](model, model.input([1, 3]))
    path, items = model.write(tmp_path), uniform(3, 1, 3).astype(np.float32)
    singles = [LiteRT(path).run([item])[-1] for item in items]
    assert_close(fusecl.run(path, np.concatenate(items), "--batch", 3)[-1:], [np.concatenate(singles)])


def test_sums_do_not_overflow_in_f16(fusecl):
    for mean in fusecl.run(fixture("half_range_f32"), np.full((1, 112, 112, 2), 10, np.float32), "--precision", "f16"):
        np.testing.assert_allclose(mean, 10, rtol=2e-3)


def test_validate_names_the_layer_that_leaves_the_range_of_f16(fusecl):
    large = 2e5 * uniform(1, 6, 6, 3).astype(np.float32)
    report = fusecl("validate", fixture("one_item_f32"), large, "--precision", "f16", status=1).stdout
    assert re.search(r"leaves the range.*\n +layers: +MatMul", report)


def rare_options():
    model = Assembler()
    x = model.input([2, 5, 6, 4])
    rows = model.input([3], "int32")

    def integers(*values):
        return model.constant(values, "int32")

    wide = model.add("MUL", [x, model.constant(4)], options("Mul"))
    model.add("SOFTMAX", [x], options("Softmax", beta=2.5))
    model.add("GELU", [wide], options("Gelu"))
    model.add("GELU", [wide], options("Gelu", approximate=True))
    model.add("RELU_0_TO_1", [wide])
    model.add("PRELU", [x, model.constant(uniform(6, 4))])
    model.add("LOGICAL_NOT", [model.add("LESS_EQUAL", [x, wide], dtype="bool")], dtype="bool")
    window = {"strideH": 2, "strideW": 1, "filterHeight": 2, "filterWidth": 3}
    model.add("L2_POOL_2D", [wide], options("Pool2D", **window))
    lowered = model.add("SUB", [wide, model.constant(2)], options("Sub"))
    clamped = options("Pool2D", **window, fusedActivationFunction=Activation.RELU_N1_TO_1)
    model.add("AVERAGE_POOL_2D", [wide], clamped)
    model.add("MAX_POOL_2D", [lowered], clamped)
    column = model.add("RESHAPE", [x], options("Reshape", newShape=[1, -1, 1, 4, 1]))
    model.add("SQUEEZE", [column], options("Squeeze", squeezeDims=[-1, 0]))
    model.add("BROADCAST_TO", [model.add("SQUEEZE", [column], options("Squeeze")), integers(2, 60, 4)])
    model.add("RANK", [x], dtype="int32")
    model.add("FULLY_CONNECTED", [x, model.constant(uniform(3, 8)), -1], options("FullyConnected"))
    model.add("EMBEDDING_LOOKUP", [rows, model.constant(uniform(3, 7))])
    table = model.constant(127 * uniform(3, 8), "int8", scale=[0.1, 0.2, 0.3])
    model.add("EMBEDDING_LOOKUP", [rows, table])
    bounds = [integers(1, 0, 0, -1), integers(2, 0, 0, 0), integers(1, 1, 1, -2)]
    masks = {"shrinkAxisMask": 1, "ellipsisMask": 2, "newAxisMask": 4, "endMask": 8}
    model.add("STRIDED_SLICE", [x, *bounds], options("StridedSlice", **masks))
    bounds = [integers(0, 1, 2, 1), integers(2, 3, 3, 2), integers(1, 2, 1, 1)]
    model.add("STRIDED_SLICE", [x, *bounds], options("StridedSlice", offset=True))
    bounds = [integers(0, -2, 3, 1), integers(2, 2, 3, 2), integers(1, 1, 1, 1)]
    model.add("STRIDED_SLICE", [x, *bounds], options("StridedSlice", offset=True, beginMask=4))
    model.add("SUM", [model.add("SUM", [x, integers(0, 1, 2, 3)], options("Reducer")), integers(0)], options("Reducer"))
    return model


def asymmetric_weights():
    """Float layers behind DEQUANTIZE, with a scale and a zero point for each channel."""
    model = Assembler()
    x = model.input([2, 5, 6, 4])

    def weights(*shape, axis=0):
        channels = np.arange(shape[axis])
        stored = model.constant(127 * uniform(*shape), "int8", scale=(channels + 1) / 100, zero_point=9 * channels - 20)
        model.graph.tensors[stored].quantization.quantizedDimension = axis
        result = model.add("DEQUANTIZE", [stored], shape=shape)
        model.graph.outputs.pop()
        return result

    bias = model.constant(uniform(8))
    strides = {"strideH": 2, "strideW": 1}
    model.add("CONV_2D", [x, weights(8, 3, 2, 4), bias], options("Conv2D", **strides))
    model.add("CONV_2D", [x, weights(8, 3, 2, 2), bias], options("Conv2D", **strides))
    model.add("DEPTHWISE_CONV_2D", [x, weights(1, 3, 3, 8, axis=3), bias], options("DepthwiseConv2D", **strides))
    model.add("FULLY_CONNECTED", [x, weights(8, 24), bias], options("FullyConnected"))
    model.add("FULLY_CONNECTED", [x, weights(8, 4, axis=1), bias], options("FullyConnected"))
    shape = model.constant([2, 10, 6, 8], "int32")
    model.add("TRANSPOSE_CONV", [shape, weights(8, 3, 2, 4), x, bias], options("TransposeConv", **strides))
    model.add("GATHER", [weights(3, 5, axis=1), model.input([2, 4], "int32")], options("Gather"))
    return model


def older_eight_bits():
    """uint8 with one scale for each tensor, as converters before TensorFlow 2 wrote it."""
    model = Assembler()

    def stored(scale, zero_point=120):
        return {"dtype": "uint8", "scale": scale, "zero_point": zero_point}

    def weights(*shape):
        return model.constant(127.5 * uniform(*shape) + 127.5, **stored(0.0077, 131))

    same = stored(0.031, 117)
    x = model.input([2, 7, 6, 4], **same)
    y = model.input([6, 1], **stored(0.017, 140))
    bias = model.constant(3000 * uniform(8), "int32", scale=0.031 * 0.0077)
    clamped = {"fusedActivationFunction": Activation.RELU6}
    strides = {"strideH": 2, "strideW": 1}
    model.add("CONV_2D", [x, weights(8, 3, 2, 4), bias], options("Conv2D", **strides, **clamped), **stored(0.05))
    depthwise = options("DepthwiseConv2D", **strides, depthMultiplier=2)
    model.add("DEPTHWISE_CONV_2D", [x, weights(1, 3, 3, 8), bias], depthwise, **stored(0.09))
    model.add("FULLY_CONNECTED", [x, weights(8, 24), bias], options("FullyConnected"), **stored(0.13))
    operands = [model.constant([2, 13, 6, 8], "int32"), weights(8, 3, 2, 4), x, bias]
    model.add("TRANSPOSE_CONV", operands, options("TransposeConv", **strides), **stored(0.11))
    model.add("ADD", [y, x], options("Add", **clamped), **stored(0.027, 3))
    model.add("SUB", [x, y], options("Sub"), **stored(0.043))
    model.add("MUL", [x, y], options("Mul"), **stored(0.051))
    model.add("PRELU", [x, weights(4)], **stored(0.033))
    window = options("Pool2D", **strides, filterHeight=2, filterWidth=3, **clamped)
    model.add("AVERAGE_POOL_2D", [x], window, **same)
    model.add("MAX_POOL_2D", [x], window, **same)
    model.add("MEAN", [x, model.constant([1], "int32")], options("Reducer"), **stored(0.019))
    model.add("SOFTMAX", [x], options("Softmax", beta=0.6), **stored(1 / 256, 0))
    model.add("LOGISTIC", [x], **stored(1 / 256, 0))
    model.add("TANH", [x], **stored(1 / 128, 128))
    model.add("HARD_SWISH", [x], **stored(0.018, 21))
    model.add("GELU", [x], options("Gelu"), **stored(0.018, 21))
    size = model.constant([45, 5], "int32")
    model.add("RESIZE_BILINEAR", [x, size], options("ResizeBilinear", halfPixelCenters=True), **same)
    model.add("PAD", [x, model.constant([[0, 0], [1, 0], [0, 2], [0, 0]], "int32")], **same)
    model.add("CONCATENATION", [x, x], options("Concatenation", axis=-1), **stored(0.04))
    model.add("QUANTIZE", [x], dtype="int8", scale=0.05, zero_point=-9)
    return model


def add_lstm(model, x, shape, *, coupled=False, extras=False, stored=None, **fields):
    """`extras` are peepholes, a projection and layer normalisation."""
    batch, cells = shape[1 if fields.get("timeMajor") else 0], 6
    outputs = 4 if extras else cells

    def weights(*size):
        values = uniform(*size, seed=len(model.graph.tensors))
        if stored and len(size) == 2:
            return model.constant(127 * values, stored, scale=0.005 + len(model.graph.tensors) / 1e5)
        return model.constant(values)

    def gates(*size, count=4, present=True):
        return [weights(*size) if present and not (coupled and gate == 0) else -1 for gate in range(count)]

    operands = [x, *gates(cells, shape[2]), *gates(cells, outputs), *gates(cells, count=3, present=extras)]
    operands += [*gates(cells), *([weights(outputs, cells), weights(outputs)] if extras else [-1, -1])]
    operands += [model.tensor([batch, size], isVariable=True) for size in (outputs, cells)]
    operands += gates(cells, present=extras)
    fields = {"fusedActivationFunction": Activation.TANH, **fields}
    model.add("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, options("UnidirectionalSequenceLSTM", **fields))


def lstms():
    model = Assembler()
    x = model.input([2, 3, 5])
    add_lstm(model, x, [2, 3, 5], coupled=True, timeMajor=True, fusedActivationFunction=Activation.RELU)
    add_lstm(model, x, [2, 3, 5], extras=True, cellClip=0.6, projClip=0.7)
    return model


def hybrid_lstm():
    model = Assembler()
    add_lstm(model, model.input([2, 3, 5]), [2, 3, 5], stored="int8")
    return model


def composite():
    model = Assembler()
    inner = Assembler()
    inner.model = model.model
    inner.add("SUB", [inner.input([3, 4]), inner.input([4])], options("Sub"), shape=[3, 4])
    model.model.subgraphs.append(inner.graph)
    model.add("STABLEHLO_COMPOSITE", [model.input([3, 4]), model.constant(uniform(4))], shape=[3, 4])
    operator = model.graph.operators[-1]
    operator.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    operator.builtinOptions2 = options("StableHLOComposite", name="test.sub", decompositionSubgraphIndex=1)
    operator.builtinOptions2.compositeAttributes = np.frombuffer(flexbuffers.Dumps({}), np.uint8)
    return model


ASSEMBLED = [rare_options, asymmetric_weights, older_eight_bits, lstms, hybrid_lstm, composite]


@pytest.mark.parametrize("assemble", ASSEMBLED)
def test_assembled_model(fusecl, tmp_path, assemble):
    path = tflite_files.write(assemble().model, tmp_path / f"{assemble.__name__}.tflite")
    compare(fusecl, path, random_inputs(path), tmp_path, HYBRID_TOLERANCE if "hybrid" in path.name else FLOAT_TOLERANCE)


def test_top_k_takes_masked_logits_last(fusecl, tmp_path):
    model = Assembler()
    results = [model.tensor(), model.tensor(dtype="int32")]
    model.add("TOPK_V2", [model.input([1, 5]), model.constant(4, "int32")], outputs=results)
    path, logits = model.write(tmp_path), np.array([[-np.inf, 2, -np.inf, 3, -np.inf]], np.float32)
    for got, want in zip(fusecl.run(path, logits), LiteRT(path).run([logits]), strict=True):
        np.testing.assert_array_equal(got, want)


def test_corners_of_arithmetic(fusecl, tmp_path):
    model = Assembler()
    a, b = model.input([8]), model.input([8])
    model.add("FLOOR_MOD", [a, b])
    model.add("FLOOR_DIV", [a, b])
    model.add("SIGN", [a])
    for name in ("REDUCE_MAX", "REDUCE_MIN"):
        model.add(name, [model.input([2, 2], "bool"), model.constant([1], "int32")], options("Reducer"), dtype="bool")
    inputs = list(np.float32([[1, -1, 1e7, -6, 5.5, 0, np.nan, 3], [0.1, 0.1, 7, 3, -2, -2, 1, np.inf]]))
    inputs += [np.array([[0, 1], [0, 0]], bool), np.array([[0, 1], [1, 1]], bool)]
    path = model.write(tmp_path)
    for got, want in zip(fusecl.run(path, *inputs), LiteRT(path).run(inputs), strict=True):
        np.testing.assert_array_equal(got, want)


def detector(**settings):
    model = Assembler()
    anchors = np.hstack([uniform(300, 2) / 4 + 0.5, uniform(300, 2, seed=1) / 10 + 0.3])
    # Scores in 8 bits tie often, and the two extra offsets stand for key points.
    operands = [model.input([1, 300, 6], "uint8", 0.02, 128), model.input([1, 300, 4], "uint8", 1 / 256)]
    operands.append(model.constant(255 * anchors, "uint8", scale=1 / 255))
    scales = {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    defaults = {"max_detections": 20, "max_classes_per_detection": 1, "num_classes": 3, "nms_iou_threshold": 0.3}
    table = bytes(flexbuffers.Dumps({**scales, **defaults, "nms_score_threshold": 0.2, **settings}))
    model.add("TFLite_Detection_PostProcess", operands, table, [model.tensor() for _ in range(4)])
    return model


@pytest.mark.parametrize(
    "settings",
    [
        {"num_classes": 4, "nms_score_threshold": 0.99},
        {"max_classes_per_detection": 2, "nms_iou_threshold": 0.5},
        {"use_regular_nms": True, "detections_per_class": 9},
        {"use_regular_nms": True, "nms_score_threshold": 0.99},
    ],
    ids=["fast_unfilled", "fast_two_classes", "regular", "regular_unfilled"],
)
def test_detection_post_processing(fusecl, tmp_path, settings):
    path = detector(**settings).write(tmp_path)
    inputs = random_inputs(path)
    want = LiteRT(path).run(inputs)
    count = int(want[3][0])
    assert count > 3 and (count < 20) == ("nms_score_threshold" in settings)
    for rows in want[:3]:
        rows[:, count * settings.get("max_classes_per_detection", 1) :] = 0  # LiteRT leaves these unwritten.
    assert_close(fusecl.run(path, *inputs), want)


def mediapipe_convolution(padding):
    model = Assembler()
    operands = [model.input([1, 5, 6, 2]), model.constant(uniform(3, 3, 4, 2)), model.constant(uniform(3))]
    model.add("Convolution2DTransposeBias", operands, struct.pack("<3i", padding, 3, 2))
    return model


@pytest.mark.parametrize(("padding", "crop"), [(1, np.s_[:, 1:-1, :-1]), (2, np.s_[:])], ids=["same", "valid"])
def test_mediapipe_convolution_is_a_cropped_transposed_one(fusecl, tmp_path, padding, crop):
    peer = Assembler()
    operands = [peer.constant([1, 11, 19, 3], "int32"), peer.constant(uniform(3, 3, 4, 2)), peer.input([1, 5, 6, 2])]
    table = options("TransposeConv", padding=schema.Padding.VALID, strideH=2, strideW=3)
    peer.add("TRANSPOSE_CONV", [*operands, peer.constant(uniform(3))], table)
    inputs = random_inputs(peer.write(tmp_path))
    (whole,) = LiteRT(peer.write(tmp_path)).run(inputs)
    assert_close(fusecl.run(mediapipe_convolution(padding).write(tmp_path), *inputs), [whole[crop]])


def test_every_documented_operator_is_compared():
    models = [tflite_files.read(fixture(name)) for name in CONVERTED] + [assemble().model for assemble in ASSEMBLED]
    models += [detector().model, mediapipe_convolution(1).model]
    compared, on_eight_bits = set(), set()
    for model in models:
        graph = model.subgraphs[0]
        for operator in graph.operators:
            name = tflite_files.operator_name(model, operator)
            compared.add(name)
            if any(graph.tensors[tensor].type in tflite_files.EIGHT_BITS for tensor in operator.inputs):
                on_eight_bits.add(name)
    page = (FIXTURES.parents[2] / "docs" / "tflite.md").read_text()
    rows = re.findall(r"^\| (`.*?) \| (.*?) \|", page.split("## Operators")[1].split("\n## ")[0], re.MULTILINE)
    documented = {name: way for names, way in rows for name in re.findall(r"`(\w+)`", names)}
    assert set(documented) == compared
    assert {name for name, way in documented.items() if way.startswith("integers")} <= on_eight_bits
