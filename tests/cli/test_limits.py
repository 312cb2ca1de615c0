"""A small file that asks for too much is refused at once, by the name of the limit."""

import struct

import pytest
from onnx_writer import message, node, write_model

BILLION = 10**9
ADD = node("Add", ["x", "big"], "y")


def nested_ifs(depth):
    inner = node("Identity", ["x"], "y")
    for _ in range(depth):
        branch = message((1, "then_branch"), (6, message((1, inner), (12, message((1, "y"))))), (20, 5))
        inner = node("If", ["yes"], "y") + message((5, branch))
    return inner


# The input's shape, the nodes, their constants, and what the refusal must say.
CASES = {
    "rank": ([1] * 13, [node("Relu", ["x"], "y")], {}, "13 dimensions; the limit is 12"),
    "elements": ([65536, 32768], [node("Relu", ["x"], "y")], {}, "limit of 2130706432 elements"),
    "elements that wrap around": ([2**32, 2**32], [node("Relu", ["x"], "y")], {}, "limit of 2130706432 elements"),
    "a product": ([50000, 1], [node("Gemm", ["x", "x"], "y", transB=1)], {}, "limit of 2130706432 elements"),
    "a filled constant": (
        [1],
        [node("ConstantOfShape", ["n"], "big"), node("Concat", ["x", "big"], "y", axis=0)],
        {"n": [BILLION]},
        "limit of 268435456",
    ),
    "a computed zero point": (
        [1],
        [
            node("ConstantOfShape", ["n"], "filled"),
            node("ReduceMax", ["filled"], "zero"),
            node("Cast", ["x"], "bytes", to=2),
            node("Cast", ["bytes"], "reals", to=1),
            node("Sub", ["reals", "zero"], "y"),
        ],
        {"n": [BILLION]},
        "limit of 268435456",
    ),
    "a product of constants": (
        [1],
        [node("ConstantOfShape", ["n"], "a"), node("MatMul", ["a", "a"], "big"), ADD],
        {"n": [8000, 8000]},
        "limit of 268435456",
    ),
    "a pool of constants": (
        [1],
        [node("ConstantOfShape", ["n"], "a"), node("MaxPool", ["a"], "big", kernel_shape=[200, 200]), ADD],
        {"n": [1, 1, 400, 400]},
        "limit of 268435456",
    ),
    "a range": ([1], [node("Range", ["a", "b", "a"], "y")], {"a": 1, "b": BILLION}, "a range of 999999999"),
    "a mask from tables": ([8, 2**24], [node("Trilu", ["x"], "y")], {}, "limit of 268435456"),
    "a mirrored pad": ([2], [node("Pad", ["x", "n"], "y", mode="edge")], {"n": [0, BILLION]}, "a padded axis"),
    "a resize": (
        [1, 1, 1, 1],
        [node("Resize", ["x", "", "", "n"], "y", mode="linear")],
        {"n": [1, 1, 1, BILLION]},
        "limit of 67108864",
    ),
    "an average pool": ([1, 1, BILLION], [node("AveragePool", ["x"], "y", kernel_shape=[2])], {}, "limit of 67108864"),
    "a transposed window": (
        [1, 1, BILLION],
        [node("ConvTranspose", ["x", "x"], "y")],
        {},
        "a table of phases of 1000000000",
    ),
    "a window": (
        [1, 1, 1, 1, 1],
        [node("MaxPool", ["x"], "y", kernel_shape=[2**28] * 3, auto_pad="SAME_UPPER")],
        {},
        "the window, or the picture with its padding, is past the limit",
    ),
    "a window's padding": (
        [1, 16, 5, 4],
        [node("MaxPool", ["x"], "y", kernel_shape=[3, 3], dilations=[2**28] * 2, auto_pad="SAME_UPPER")],
        {},
        "the window, or the picture with its padding, is past the limit",
    ),
    "positions": ([BILLION], [node("ArgMax", ["x"], "y")], {}, "a table of positions"),
    "nesting": ([1], [nested_ifs(200)], {}, "limit of about 30 levels"),
    "the device's memory": (
        [2 * BILLION],
        [node("Relu", ["x"], "y")] + [node("Neg", ["x"], f"y{index}") for index in range(200)],
        {},
        "MiB of device memory",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_model(capped_refusal, tmp_path, case):
    shape, nodes, constants, cause = CASES[case]
    outputs = ["y"] + [f"y{index}" for index in range(200 if case == "the device's memory" else 0)]
    assert cause in capped_refusal("bench", write_model(tmp_path / "a.onnx", nodes, {"x": shape}, outputs, constants))


def test_a_picture(capped_refusal, model, tmp_path):
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54, 54, 40, 20000, 20000, 1, 24)
    (tmp_path / "a.bmp").write_bytes(header)
    assert "20000 x 20000 pixels are past the limit of 134217728" in capped_refusal("run", model, tmp_path / "a.bmp")
