"""How TFLite files store things, and what is said about those that are unsupported or damaged."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from tflite_files import Assembler, options


def adder():
    model = Assembler()
    model.add("ADD", [model.input([3]), model.constant([1, 2, 3])], options("Add"), name="sum")
    return model


@pytest.mark.parametrize("offset", [4096, 4097])
def test_weights_behind_the_flatbuffer(fusecl, tmp_path, offset):
    model = adder()
    weights = model.model.buffers[1].data.tobytes()
    model.model.buffers[1] = schema.BufferT(offset=offset, size=len(weights))
    path = model.write(tmp_path)
    path.write_bytes(path.read_bytes().ljust(offset, b"\0") + weights)
    assert fusecl.run(path, np.float32([10, 20, 30]))[0].tolist() == [11, 22, 33]
    path.write_bytes(path.read_bytes()[:-1])
    assert "cut off" in fusecl("inspect", path, status=2).stderr


def test_one_message_lists_every_unsupported_node(fusecl, tmp_path):
    model = Assembler()
    x = model.input([1, 4, 4, 2])
    size = model.input([2], "int32")
    stored = model.input([1, 2, 3], "int8", 0.1)
    unknown = model.add("Mystery\x1b[2J", [x], shape=[1, 4, 4, 2])
    model.add("TANH", [unknown])
    fixed_size = model.constant([8, 8], "int32")
    blockwise = model.constant(np.ones((2, 2)), "int8", scale=1)
    model.graph.tensors[blockwise].quantization.detailsType = schema.QuantizationDetails.BlockwiseQuantization
    model.graph.tensors[blockwise].quantization.details = schema.BlockwiseQuantizationT()
    matrix = model.constant(np.ones((2, 2)))
    refused = [
        ("ADD", [unknown, x], options("Add", fusedActivationFunction=5), "SIGN_BIT"),
        ("RESIZE_BILINEAR", [x, size], None, "input 1 must be constant"),
        ("RESIZE_BILINEAR", [x, fixed_size], options("ResizeBilinear", alignCorners=1, halfPixelCenters=1), "align_"),
        ("FULLY_CONNECTED", [x, matrix], options("FullyConnected", weightsFormat=1), "weights_format"),
        ("FULLY_CONNECTED", [x, model.tensor([2, 2], "int4")], None, "INT4"),
        ("FULLY_CONNECTED", [x, blockwise], None, "blockwise"),
        ("FULLY_CONNECTED", [x, model.tensor([2, 2], externalBuffer=1)], None, "other files"),
        ("CONCATENATION", [x, x], options("Concatenation", fusedActivationFunction=1), "fused activation"),
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", [stored, *[matrix] * 8], None, "quantized LSTM"),
        ("WHILE", [x], None, "control flow"),
        ("READ_VARIABLE", [x], None, "variables"),
        ("SVDF", [x], None, "not supported"),
    ]
    for name, inputs, table, _ in refused:
        model.add(name, inputs, table)

    heading, first, *others = fusecl("inspect", model.write(tmp_path), status=2).stderr.strip().splitlines()
    assert f"{len(refused) + 1} unsupported nodes" in heading
    assert "node 0 (custom Mystery" in first and "\x1b" not in first
    for position, (line, (name, _, _, reason)) in enumerate(zip(others, refused, strict=True), start=2):
        assert f"node {position} ({name})" in line and reason in line


@pytest.mark.parametrize(
    ("part", "fields", "message"),
    [
        (lambda model: model.graph.operators[0], {"inputs": [0, 99]}, "no tensor 99"),
        (lambda model: model.graph.operators[0], {"inputs": [0, -1]}, "input 1 is missing"),
        (lambda model: model.graph.operators[0], {"inputs": [0, 2]}, "before anything writes it"),
        (lambda model: model.graph.operators[0], {"opcodeIndex": 7}, "no operator code 7"),
        (lambda model: model.graph.tensors[1], {"buffer": 5}, "no buffer 5"),
        (lambda model: model.graph.tensors[1], {"shape": [4]}, "12 bytes cannot fill"),
        (lambda model: model.graph.tensors[1], {"shape": [-3]}, "negative"),
        (lambda model: model.graph.tensors[1], {"shape": [2]}, "node 0 (ADD 'sum')"),
        (lambda model: model.graph.tensors[1], {"sparsity": schema.SparsityParametersT()}, "sparse"),
        (lambda model: model.graph, {"outputs": None}, "no output"),
        (lambda model: model.model, {"subgraphs": None}, "no subgraph 0"),
        (lambda model: model.model, {"version": 4}, "version 4"),
    ],
)
def test_damage_is_named(fusecl, tmp_path, part, fields, message):
    model = adder()
    vars(part(model)).update(fields)
    assert message in fusecl("inspect", model.write(tmp_path), status=2).stderr


def test_composite_that_calls_itself_is_refused(fusecl, tmp_path):
    model = Assembler()
    x = model.input([1])
    for _ in range(8):
        model.add("STABLEHLO_COMPOSITE", [x])
        model.graph.operators[-1].builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
        model.graph.operators[-1].builtinOptions2 = options("StableHLOComposite")
    assert "subgraph 0 calls itself" in fusecl("inspect", model.write(tmp_path), status=2).stderr
