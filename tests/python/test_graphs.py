"""Graphs written in Python, against NumPy. The kernels have their own tests, so most cases use the host's reference."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import fusecl
from fusecl import quantized

X = np.random.default_rng(0).standard_normal((2, 5, 6, 3), np.float32)
W = np.random.default_rng(1).standard_normal((4, 2, 3, 3), np.float32)
ROW = np.array([0.5, 1.0, 2.0])


def evaluated(function):
    return fusecl.constant_value(function(fusecl.Graph().constant(X)))


def assert_same(got, want):
    assert got.shape == want.shape
    assert_allclose(got, want, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    "expression",
    [
        *["1 - x", "x - 1", "2 / x", "x / 2", "2**x", "x**2", "x // 0.3", "3 // x", "-x + abs(x) * x"],
        *["ROW - x", "x / ROW", "x + [1, 2, 3]", "np.float32(2) * x", "x @ W[0, 0]", "W[0, 0] @ x[:, :, :3]"],
        *["x < 0", "0 < x", "x <= X", "x >= X", "x == X", "x != X", "(x > 0) & ~(x > 1) | (ROW > 1)"],
        *["x[1]", "x[-1, 1:4]", "x[..., ::-1]", "x[:, None, -2::-2, 0]", "x[None]", "x[0, 1, 2, np.int64(1)]"],
        *["x[:, 3:1]", "x[..., None]", "x.T", "x.transpose(0, 3, 1, 2)", "x.transpose((1, 0, 2, 3))"],
        *["x.reshape(2, -1)", "x.reshape((-1,))", "x.reshape(np.array([6, -1]))", "(9 * x).astype(np.int32)"],
        *["x.sum()", "x.mean((1, 2), keepdims=True)", "x.max(-1)", "x.min(axis=0)", "x.prod(0)"],
        *["x.argmax(1)", "x.argmin(-1, keepdims=True)"],
    ],
)
def test_values_behave_as_arrays(expression):
    function = eval(f"lambda x: {expression}")
    assert_same(evaluated(function), np.asarray(function(X)))


def convolved(x, stride=(1, 1), dilation=1):
    windows = sliding_window_view(x, (dilation + 1, 2 * dilation + 1), (1, 2))[..., ::dilation, ::dilation]
    return np.einsum("nhwcij,oijc->nhwo", windows[:, :: stride[0], :: stride[1]], W)


def padded(before, after, **options):
    return np.pad(X, [(0, 0), *zip(before, after, strict=True), (0, 0)], **options)


def normalised(x, axes, epsilon):
    return x / np.sqrt((x * x).mean(axes, keepdims=True) + epsilon)


OPERATORS = [
    (lambda x: fusecl.conv2d(x, W, W[:, 0, 0, 0], stride=(1, 2)), convolved(X, (1, 2)) + W[:, 0, 0, 0]),
    (lambda x: fusecl.conv(x, W.astype(float), dilation=2), convolved(X, dilation=2)),
    (lambda x: fusecl.conv(x, W, padding="same"), convolved(padded((0, 1), (1, 1)))),
    (lambda x: fusecl.conv(x, W, pad_before=2, pad_after=(0, 1)), convolved(padded((2, 2), (0, 1)))),
    (lambda x: fusecl.conv(x, ROW.reshape(3, 1, 1, 1), groups=3), X * ROW),
    (lambda x: fusecl.depthwise_conv2d(x, ROW.reshape(1, 1, 1, 3)), X * ROW),
    (lambda x: fusecl.conv_transpose(x, np.ones((3, 2, 2, 1)), stride=2, groups=3), X.repeat(2, 1).repeat(2, 2)),
    (
        lambda x: fusecl.conv_transpose(x, np.eye(3)[:, None, None], pad_before=1, stride=2, output_padding=(0, 1)),
        np.kron(X, np.eye(4, 1).reshape(1, 2, 2, 1))[:, 1:-1, 1:],
    ),
    (lambda x: fusecl.fully_connected(x, W[:, 0, 0], W[:, 1, 1, 1]), X @ W[:, 0, 0].T + W[:, 1, 1, 1]),
    (lambda x: fusecl.max_pool(x, 2, stride=(1, 2)), sliding_window_view(X, (2, 2), (1, 2))[:, :, ::2].max((4, 5))),
    (lambda x: fusecl.average_pool(x, (5, 6)), X.mean((1, 2), keepdims=True)),
    (lambda x: fusecl.resize_bilinear(x, 2, 2, coordinates="align_corners"), X[:, ::4, ::5]),
    (lambda x: fusecl.resize_nearest(x, 5, 2, coordinates="asymmetric"), X[:, :, ::3]),
    (lambda x: fusecl.softmax(x, 1, beta=2), np.exp(2 * X) / np.exp(2 * X).sum(1, keepdims=True)),
    (
        lambda x: fusecl.batch_norm(x, ROW, 2 * ROW, 3 * ROW, -ROW, epsilon=1),
        (X - ROW) / (2 * ROW + 1) ** 0.5 * 3 * ROW - ROW,
    ),
    (lambda x: fusecl.layer_norm(x, ROW, -ROW), normalised(X - X.mean(3, keepdims=True), 3, 1e-5) * ROW - ROW),
    (lambda x: fusecl.rms_norm(x, axis=2, epsilon=1), normalised(X, (2, 3), 1)),
    (lambda x: fusecl.reduce_sum(x, (0, -1)), X.sum((0, -1))),
    (lambda x: fusecl.top_k(x, 2), np.argsort(-X)[..., :2]),
    (lambda x: fusecl.maximum(ROW, x), np.maximum(ROW, X)),
    (lambda x: fusecl.prelu(x, 0.1), np.where(X < 0, 0.1 * X, X)),
    (lambda x: fusecl.select(x > 0, x, -1), np.where(X > 0, X, -1)),
    (lambda x: fusecl.select(x > 0, 1, 0.5), np.where(X > 0, 1, 0.5)),
    (lambda x: fusecl.select(x > 0, 1, ROW), np.where(X > 0, 1, ROW)),
    (lambda x: fusecl.select(ROW > 0.7, 0, x), np.where(ROW > 0.7, 0, X)),
    (lambda x: fusecl.gather(x, [4, -1, 0], axis=1), X[:, [4, -1, 0]]),
    (lambda x: fusecl.gather(ROW, x.argmax(3)), ROW[X.argmax(3)]),
    (lambda x: fusecl.concatenate([np.ones((1, 5, 6, 3)), x]), np.concatenate([np.ones((1, 5, 6, 3)), X])),
    (lambda x: fusecl.pad(x, 1, 0, value=7), np.pad(X, (1, 0), constant_values=7)),
    *[
        (lambda x, mode=mode: fusecl.pad(x, (0, 2, 0, 0), (0, 0, 3, 0), mode=mode), padded((2, 0), (0, 3), mode=mode))
        for mode in ("reflect", "symmetric", "edge", "wrap")
    ],
]


@pytest.mark.parametrize(("function", "want"), OPERATORS)
def test_operators_take_their_options(function, want):
    assert_same(evaluated(function), want)


@pytest.mark.parametrize(("module", "header"), [(fusecl, "ops.h"), (quantized, "quantized.h")])
def test_every_operator_is_bound(module, header):
    text = (Path(__file__).resolve().parents[2] / "include" / "fusecl" / header).read_text()
    names = set(re.findall(r"^Value (\w+)\(", text, re.MULTILINE)) - {"slice"}  # which is x[a:b]
    assert len(names) > 10 and names <= set(dir(module))


def test_a_graph_runs_fused_and_keeps_its_own_weights(device):
    weights = W.copy()
    graph = fusecl.Graph()
    x = graph.input("x", X.shape)
    graph.output("y", 2 * fusecl.relu(fusecl.conv2d(x, weights)))
    weights[:] = 0
    session = fusecl.compile(graph, device=device)
    assert len(session.inspection.kernels) == 1
    assert_same(session.run(X)[0], 2 * np.maximum(convolved(X), 0))


def test_every_type_goes_in_and_out(device):
    arrays = [np.array([1, 0, 1], dtype) for dtype in ("f4", "f2", "i1", "u1", "i4", "?")]
    arrays += [np.array([2**62 + 1]), np.array(3, np.float32), np.zeros((0, 2), np.float32)]
    graph = fusecl.Graph()
    for index, array in enumerate(arrays):
        graph.output(f"out_{index}", graph.input(f"in_{index}", array.shape, array.dtype))
    for got, want in zip(fusecl.compile(graph, device=device).run(arrays), arrays, strict=True):
        assert_array_equal(got, want, strict=True)


def test_quantized_graphs_take_and_give_real_numbers(device):
    graph = fusecl.Graph()
    x = graph.input("x", X.shape, np.int8, fusecl.Quantization(0.03, -3))
    scales = np.abs(W).max((1, 2, 3)) / 127
    steps = np.round(W / scales[:, None, None, None]).astype(np.int8)
    weights = graph.constant(steps, fusecl.Quantization(scales.tolist()))
    y = quantized.conv(x, weights, output=quantized.Output(0.1, 5, lowest=0))
    graph.output("y", quantized.tabulate(y, lambda v: v / 2, quantized.Output(0.05, dtype=np.uint8)))
    (stored,) = fusecl.compile(graph, device=device).run(X)
    assert stored.dtype == np.uint8
    assert_allclose(graph.outputs[0].dequantize(stored), np.clip(convolved(X), 0, 12.2) / 2, atol=0.15)


def test_a_graph_takes_in_another():
    part = fusecl.Graph()
    part.output("twice", 2 * part.input("x", X.shape))
    assert_same(evaluated(lambda x: x.graph.embed(part, [x + 1])[0]), 2 * (X + 1))


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda x: fusecl.conv2d(x, W[..., :2]), ValueError, r"conv2d\(f32\[2, 5, 6, 3\], f32\[4, 2, 3, 2\]\)"),
        (lambda x: fusecl.conv2d(x, W, padding="full"), ValueError, "'full' is not one of 'valid', 'same'"),
        (lambda x: x + fusecl.Graph().constant(X), ValueError, "different graphs"),
        (lambda x: x.argmax(0) + ROW, ValueError, "0.5, which i32 cannot hold"),
        (lambda x: fusecl.minimum(1, 2), ValueError, "must be a value of a graph"),
        (lambda x: x.astype(float), NotImplementedError, "no float64; the nearest is float32"),
        (lambda x: x[2], IndexError, "index 2 is outside an axis of size 2"),
        (lambda x: x[0, 0, 0, 0, 0], IndexError, "too many indices"),
        (lambda x: x[[0, 1]], TypeError, "fusecl.gather"),
        (lambda x: x[::0], ValueError, "step"),
        (lambda x: max(x, 0), TypeError, "fusecl.select"),
        (lambda x: fusecl.compile(x.graph), ValueError, "output"),
    ],
)
def test_mistakes_raise_where_they_are_made(mistake, error, message):
    with pytest.raises(error, match=message):
        evaluated(mistake)
