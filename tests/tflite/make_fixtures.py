"""Writes fixtures/*.tflite with TensorFlow's own converter (tensorflow-cpu 2.19).

    python tests/tflite/make_fixtures.py [NAME...]

Each network bundles many small cases as named outputs, since every model costs a kernel build.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

Outputs = dict[str, tf.Tensor]
Network = Callable[..., Outputs]

NETWORKS: list[tuple[Network, list[str], list[tf.TensorSpec]]] = []
random = np.random.default_rng()


def network(*kinds: str, **inputs: Any) -> Callable[[Network], Network]:
    """Registers a network to convert in each of `kinds`. An input is a shape, or a shape and a type."""

    def register(function: Network) -> Network:
        specs = [
            tf.TensorSpec(*(spec if isinstance(spec, tuple) else (spec,)), name=name) for name, spec in inputs.items()
        ]
        NETWORKS.append((function, list(kinds), specs))
        return function

    return register


def weights(*shape: int) -> tf.Tensor:
    """Scaled so that a product with them keeps the size of its input."""
    return tf.constant(random.uniform(-1, 1, shape) * np.sqrt(3 / np.prod(shape[:-1])), tf.float32)


def conv(x: tf.Tensor, window: tuple[int, int], outputs: int, groups: int = 1, **options: Any) -> tf.Tensor:
    options = {"strides": 1, "padding": "SAME", **options}
    return tf.nn.conv2d(x, weights(*window, x.shape[-1] // groups, outputs), **options) + weights(outputs) / 4


def depthwise(x: tf.Tensor, window: tuple[int, int], multiplier: int, stride: int = 1, dilation: int = 1) -> tf.Tensor:
    sums = tf.raw_ops.DepthwiseConv2dNative(
        input=x,
        filter=weights(*window, x.shape[-1], multiplier),
        strides=[1, stride, stride, 1],
        padding="SAME",
        dilations=[1, dilation, dilation, 1],
    )
    return sums + weights(sums.shape[-1]) / 4


def deconv(x: tf.Tensor, window: tuple[int, int], size: list[int], strides: list[int], padding: str) -> tf.Tensor:
    sums = tf.nn.conv2d_transpose(x, weights(*window, 3, x.shape[-1]), [x.shape[0], *size, 3], strides, padding)
    return sums + weights(3) / 4


@network("f32", "int8", x=[2, 9, 8, 4])
def convolutions(x: tf.Tensor) -> Outputs:
    return {
        "even_window_strided": tf.nn.relu(conv(x, (2, 4), 5, strides=[2, 3])),
        "dilated": tf.nn.relu6(4 * conv(x, (3, 2), 3, dilations=[2, 3])),
        "valid": tf.clip_by_value(conv(x, (3, 1), 7, padding="VALID", strides=[1, 2]), -1, 1),
        "grouped": conv(x, (3, 3), 6, groups=2),
        "padded_first": conv(tf.pad(x, [[0, 0], [2, 0], [1, 3], [0, 0]]), (3, 3), 1, padding="VALID", strides=2),
        "depthwise_multiplier": tf.nn.relu(depthwise(x, (2, 3), 3, stride=2)),
        "depthwise_dilated": depthwise(x, (3, 4), 1, dilation=2),
        "transposed_even": tf.nn.relu(deconv(x, (3, 4), [18, 16], [2, 2], "SAME")),
        "transposed_odd": deconv(x, (3, 4), [17, 23], [2, 3], "SAME"),
        "transposed_valid": deconv(x, (3, 2), [20, 24], [2, 3], "VALID"),
    }


@network("f32", "int8", x=[2, 7, 6, 5])
def pictures(x: tf.Tensor) -> Outputs:
    # Around negative numbers, a pad of zeros differs from a pool's own padding.
    padded = tf.pad(x - 0.7, [[0, 0], [1, 1], [1, 1], [0, 0]])
    outputs = {
        "max_pool": tf.nn.relu(tf.nn.max_pool2d(x, [2, 3], [2, 1], "SAME")),
        "average_pool": tf.nn.avg_pool2d(x, [4, 3], [1, 2], "SAME"),
        "average_pool_clamped": tf.nn.relu6(tf.nn.avg_pool2d(x, 2, 2, "VALID")),
        "padded_max_pool": tf.nn.max_pool2d(padded, 3, 2, "VALID"),
        "padded_average_pool": tf.nn.avg_pool2d(padded, 3, 2, "VALID"),
        "space_to_depth": tf.nn.space_to_depth(x[:, :6], 3),
        "depth_to_space": tf.nn.depth_to_space(x[..., :4], 2),
        "space_to_batch": tf.space_to_batch(x, [2, 3], [[1, 0], [1, 2]]),
        "batch_to_space": tf.batch_to_space(x, [2, 1], [[1, 2], [0, 1]]),
    }
    for mode in ({}, {"align_corners": True}, {"half_pixel_centers": True}):
        name = next(iter(mode), "asymmetric")
        outputs[f"bilinear_{name}"] = tf.raw_ops.ResizeBilinear(images=x, size=[45, 4], **mode)
        outputs[f"nearest_{name}"] = tf.raw_ops.ResizeNearestNeighbor(images=x, size=[13, 4], **mode)
    return outputs


@network("f32", "int8", a=[2, 3, 7, 5], b=[3, 1, 5])
def arithmetic(a: tf.Tensor, b: tf.Tensor) -> Outputs:
    positive = tf.abs(a) + 0.25
    wide = 5 * a
    return {
        "add": tf.nn.relu(b + wide),
        "subtract": tf.clip_by_value(b - a, -1, 1),
        "multiply": tf.nn.relu6(wide * b),
        "divide": tf.nn.relu(b / positive),
        "maximum": tf.maximum(a, b),
        "minimum": tf.minimum(b, a),
        "squared_difference": tf.math.squared_difference(a, b),
        "prelu": tf.nn.relu(a) + -weights(5) * tf.nn.relu(-a),
        "exp": tf.exp(a),
        "rsqrt": tf.math.rsqrt(positive),
        "logistic": tf.sigmoid(wide),
        "tanh": tf.tanh(wide),
        "hard_swish": wide * tf.nn.relu6(wide + 3) * (1 / 6),
        "leaky_relu": tf.nn.leaky_relu(a, 0.3),
        "relu": tf.nn.relu(a),
        "relu6": tf.nn.relu6(tf.reverse(9 * a, [1])),
        "relu_n1_to_1": tf.maximum(tf.minimum(tf.reverse(1.5 * a, [2]), 1), -1),
        "less": a < b,
        "select": tf.where(a >= b, a, wide),
    }


@network("f32", a=[4, 7, 5], b=[7, 1], whole=([4, 7, 5], tf.int32))
def functions(a: tf.Tensor, b: tf.Tensor, whole: tf.Tensor) -> Outputs:
    positive = tf.abs(a) + 0.25
    wide = 5 * a
    signed = 7 * whole - 9
    halves = tf.cast(signed, tf.float32) / 2
    return {
        "rounding": tf.floor(wide) + 16 * tf.math.ceil(wide) + 256 * tf.round(halves),
        "waves": tf.sin(wide) + tf.cos(3 * b),
        "roots": tf.sqrt(positive) + tf.math.log(positive) + tf.pow(positive, b),
        "signs": tf.sign(halves + 1) - tf.square(a),
        "negated": -a,
        "elu": tf.nn.elu(wide),
        "relu_0_to_1": tf.maximum(tf.minimum(a, 1), 0),
        "add_n": tf.add_n([a, wide, positive]),
        "floored": tf.math.floordiv(halves, 1.5) + tf.math.floormod(halves, -2.0) / 4,
        "floored_integers": tf.math.floordiv(signed, -4) * 10 + tf.math.floormod(signed, 5),
        "truncated": tf.cast(wide, tf.int32),
        "long": tf.cast(signed, tf.int64) * 2**40,
        "logic": tf.logical_or(tf.logical_and(a > b, tf.logical_not(a <= 0.5)), tf.equal(whole, 1)),
        "differs": tf.not_equal(whole, 2),
        "select_rows": tf.raw_ops.Select(condition=tf.reduce_sum(a, [1, 2]) > 0, x=a, y=wide),
        "select_broadcast": tf.where(b > 0, a, 3.0),
        "one_hot": tf.one_hot(whole, 3, on_value=2.0, off_value=-1.0, axis=1),
        "any": tf.reduce_any(a > 0.7, 2),
        "all": tf.reduce_all(a > -0.9, [0, 2], keepdims=True),
        "product": tf.reduce_prod(positive, [0, 2]),
        "integer_sum": tf.reduce_sum(signed, 1),
        "cumsum": tf.cumsum(a, 1),
        "cumsum_back": tf.cumsum(a, -1, exclusive=True, reverse=True),
        "local_response": tf.nn.local_response_normalization(a[None], 1, bias=2, alpha=0.7, beta=0.75),
        "conv_3d": tf.nn.relu(tf.nn.conv3d(a[None, ..., None], weights(2, 3, 2, 1, 3), [1, 2, 1, 3, 1], "SAME")),
    }


@network("f32", "int8", x=[2, 5, 6, 7])
def reductions(x: tf.Tensor) -> Outputs:
    top = tf.math.top_k(x, 3)
    return {
        "mean": tf.reduce_mean(x, [1, 2], keepdims=True),
        "mean_apart": tf.reduce_mean(x, [0, -1]),
        "sum": tf.reduce_sum(x, 1),
        "max": tf.reduce_max(x, [-1, 1], keepdims=True),
        "min": tf.reduce_min(x, 2),
        "arg_max": tf.argmax(x, 1),
        "arg_min": tf.argmin(x, -1, output_type=tf.int32),
        "softmax": tf.nn.softmax(3 * x),
        "log_softmax": tf.nn.log_softmax(x),
        "l2_normalization": tf.math.l2_normalize(x, -1),
        "top_values": top.values,
        "top_indices": top.indices,
    }


@network("f32", "int8", x=[3, 4, 5, 6], at=([3, 4, 2], tf.int32))
def movement(x: tf.Tensor, at: tf.Tensor) -> Outputs:
    margins = [[0, 0], [2, 1], [0, 3], [1, 0]]
    return {
        "transpose": tf.transpose(x, [2, 0, 3, 1]),
        "slice": tf.slice(x, [1, 0, 2, 1], [2, -1, 2, -1]),
        "strided_slice": x[-1, ::-2, 1:-1, 4:0:-3],
        "ellipsis": x[..., ::2, None, 3],
        "reverse": tf.reverse(x, [2]),
        "concatenate": tf.concat([x, tf.tanh(x[:, :, :2])], -2),
        "pack": tf.stack(tf.unstack(x, axis=1)[::-1], -1),
        "split": tf.split(x, 3, -1)[1],
        "split_sizes": tf.split(x, [1, -1, 2], 2)[2],
        "pad": tf.pad(x + 0.5, margins),
        "pad_value": tf.pad(x, margins, constant_values=-0.25),
        "reflect": tf.pad(x, margins, "REFLECT"),
        "symmetric": tf.pad(x, margins, "SYMMETRIC"),
        "tile": tf.tile(x, [1, 2, 1, 3]),
        "gather": tf.gather(x, at, axis=2),
        "gather_batched": tf.gather(x, at, axis=2, batch_dims=1),
        "gather_nd": tf.gather_nd(x, at),
    }


@network("f32", x=[None, None, None, 3])
def open_shapes(x: tf.Tensor) -> Outputs:
    """With open dimensions, the converter leaves the arithmetic on shapes in the file."""
    shape = tf.shape(x)
    means = tf.reduce_mean(x, [1, 2], keepdims=True)
    return {
        "conv": conv(x, (3, 3), 4, strides=2),
        "doubled": tf.image.resize(x, 2 * shape[1:3]),
        "rows": tf.reshape(x, [shape[0], shape[1] * shape[2], 3]),
        "ramp": tf.expand_dims(tf.range(0.5, tf.cast(shape[2], tf.float32)), 1) * x,
        "filled": tf.concat([x, tf.fill(shape, 1.5), tf.zeros_like(x)], 3),
        "broadcast": tf.broadcast_to(means, tf.broadcast_dynamic_shape(shape, tf.shape(means))),
        "squeezed": tf.squeeze(means, [1]),
    }


@network("f32", "int8", x=[2, 3, 7, 4], planes=[1, 3, 7, 5], items=[2, 1, 1, 5], skip=[2, 3, 7, 5])
def fusion(x: tf.Tensor, planes: tf.Tensor, items: tf.Tensor, skip: tf.Tensor) -> Outputs:
    def layer(channels: int = 5) -> tf.Tensor:
        return conv(x, (1, 1), channels)

    shown, shared, squared, slope = layer(), layer(), layer(), layer()
    outputs = {
        "smaller_first": planes - layer(),
        "smaller_second": tf.nn.relu(layer() - items),
        "numerator": layer() / (tf.abs(planes) + 1),
        "denominator": items / (tf.abs(layer()) + 1),
        "result_as_slope": tf.nn.relu(skip) - slope * tf.nn.relu(-skip),
        "widened": layer(1) * skip,
        "inner": shown,
        "after_inner": tf.tanh(shown),
        "first_reader": tf.sigmoid(shared),
        "second_reader": tf.nn.max_pool2d(shared, 2, 1, "SAME"),
        "two_convolutions": layer() + layer(),
        "squared": squared * squared,
        "input_residual": layer() + skip,
        "input_afterwards": tf.reduce_max(skip, 1),
        "constant_residual": layer() + 4 * weights(2, 3, 7, 5),
    }
    for channels in (1, 3, 4):
        result = layer(channels)
        outputs[f"prelu_{channels}"] = tf.nn.relu(result) + -weights(channels) * tf.nn.relu(-result)
    return outputs


@network("f32", "int8", a=[65, 500], b=[500, 65], stack=[2, 1, 7, 63], other=[3, 5, 63])
def products(a: tf.Tensor, b: tf.Tensor, stack: tf.Tensor, other: tf.Tensor) -> Outputs:
    outputs = {
        "dense": tf.nn.relu(tf.matmul(a, weights(500, 7)) + weights(7) / 4),
        "dense_keeps_axes": tf.matmul(stack, weights(63, 9)),
        "adjoint_rhs": tf.matmul(stack, other, adjoint_b=True),
        "adjoint_lhs": tf.matmul(other, other[..., :7], adjoint_a=True),
    }
    for m, n, k in ((1, 65, 500), (63, 1, 7), (65, 63, 1), (7, 7, 63)):
        outputs[f"edge_{m}_{n}_{k}"] = tf.matmul(a[None, :m, :k], b[None, :k, :n])
    outputs["edge_500_500_65"] = tf.matmul(b[None], a[None])
    return outputs


@network("hybrid", "f16", x=[2, 6, 6, 16], words=([2, 5], tf.int32))
def stored_weights(x: tf.Tensor, words: tf.Tensor) -> Outputs:
    """The converter quantizes only weights of 1024 elements or more."""
    return {
        "conv": tf.nn.relu(conv(x, (3, 3), 8)),
        "depthwise": depthwise(x, (5, 5), 3),
        "dense": tf.matmul(tf.reshape(x, [-1, 96]), weights(96, 11)) + weights(11),
        "embedding": tf.gather(weights(70, 16), words),
    }


@network("sparse", x=[3, 32])
def pruned(x: tf.Tensor) -> Outputs:
    def dense(block: int) -> tf.Tensor:
        kept = np.repeat(random.random((32 // block, 24)) < 0.2, block, axis=0)
        return tf.matmul(x, tf.constant(random.uniform(-1, 1, kept.shape) * kept, tf.float32))

    return {"scattered": dense(1), "blocks": dense(4)}


@network("f32", x=[4, 9], special=[4, 9])
def special_values(x: tf.Tensor, special: tf.Tensor) -> Outputs:
    """The test puts NaN and infinities into `special`."""
    mask = np.triu(np.full((4, 9), -np.inf, np.float32), 2)
    return {
        "masked_softmax": tf.nn.softmax(x + mask),
        "large_logits": tf.nn.softmax(x * 3 + 1000),
        "open_clamp": tf.minimum(tf.maximum(tf.matmul(x, weights(9, 5)), -np.inf), np.inf),
        "passed_on": tf.exp(special),
        "is_nan": tf.not_equal(special, special),
        "ordered": special < x,
    }


@network("f32", x=[1, 112, 112, 2])
def half_range(x: tf.Tensor) -> Outputs:
    """On tens, the sums leave the range of f16 and the means do not."""
    return {"mean": tf.reduce_mean(x, [1, 2]), "pool": tf.nn.avg_pool2d(x, 112, 1, "VALID")}


@network("f32", "int8", x=[1, 6, 6, 3])
def one_item(x: tf.Tensor) -> Outputs:
    """The batch of 1 is written into each RESHAPE."""
    features = tf.nn.relu(conv(x, (3, 3), 4, strides=2))
    return {
        "scores": tf.nn.softmax(tf.matmul(tf.reshape(features, [1, 36]), weights(36, 5))),
        "rows": tf.reshape(features, [1, -1, 2]),
    }


@network("f32", x=[1, 4, 3])
def one_item_only(x: tf.Tensor) -> Outputs:
    """These would mix the items of a batch."""
    return {"joined": tf.concat([x, 2 * x], 0), "flat": tf.nn.softmax(tf.reshape(x, [-1])), "first": x[0, 1:]}


def samples(specs: list[tf.TensorSpec]) -> Iterator[dict[str, np.ndarray]]:
    """Drawn as the tests draw their inputs."""
    for _ in range(20):
        yield {
            spec.name: random.uniform(*((-1, 1) if spec.dtype.is_floating else (0, 3)), spec.shape).astype(
                spec.dtype.as_numpy_dtype
            )
            for spec in specs
        }


def convert(function: Network, kind: str, specs: list[tf.TensorSpec]) -> bytes:
    def seeded(*inputs: tf.Tensor) -> Outputs:
        global random
        random = np.random.default_rng(0)
        return function(*inputs)

    module = tf.Module()
    module.run = tf.function(seeded, input_signature=specs, autograph=False)
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, folder, signatures=module.run)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        if kind == "sparse":
            converter.optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY]
        elif kind != "f32":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if kind == "f16":
            converter.target_spec.supported_types = [tf.float16]
        if kind == "int8":
            converter.representative_dataset = lambda: samples(specs)
        return bytes(converter.convert())


def main() -> None:
    for function, kinds, specs in NETWORKS:
        if function.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            for kind in kinds:
                path = Path(__file__).parent / "fixtures" / f"{function.__name__}_{kind}.tflite"
                path.write_bytes(convert(function, kind, specs))


if __name__ == "__main__":
    main()
