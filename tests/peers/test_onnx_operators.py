"""Options that ONNX's own tests leave out, and whole small networks, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import quantize
from onnx_peer import Builder, count_integer_products, expect_agreement, inspect, run_peer
from onnxruntime.quantization import QuantType, quant_pre_process


@pytest.mark.parametrize("size", [(11,), (7, 8), (5, 6, 7)], ids=["1d", "2d", "3d"])
def test_windows(fusecl, tmp_path, size):
    model = Builder()
    count = len(size)
    x = model.input(model.random(2, 4, *size))
    window, twos, pads = [3, 2, 2][:count], [2] * count, [1, 0, 1][:count] + [0, 1, 1][:count]
    results = [
        model.Conv(x, model.random(6, 2, *window), model.random(6), group=2, dilations=twos, pads=pads),
        model.Conv(x, model.random(4, 1, *twos), group=4, strides=[3] * count, auto_pad="SAME_LOWER"),
        model.ConvTranspose(
            x,
            model.random(4, 3, *window),
            model.random(6),
            group=2,
            strides=twos,
            pads=pads,
            output_padding=[1] * count,
        ),
        model.ConvTranspose(x, model.random(4, 2, *window), strides=twos, auto_pad="SAME_LOWER"),
        model.ConvTranspose(x, model.random(4, 2, *window), strides=[3] * count, dilations=twos),
        model.MaxPool(x, kernel_shape=window, strides=twos, pads=pads, ceil_mode=1),
        model.AveragePool(x, kernel_shape=window, strides=twos, pads=pads, ceil_mode=1),
        model.AveragePool(x, kernel_shape=window, strides=twos, pads=pads, ceil_mode=1, count_include_pad=1),
        model.Resize(x, "", np.array([1, 1] + [1.7] * count, np.float32), mode="linear"),
        model.Resize(
            x, "", "", [2, 4] + [13] * count, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
        ),
        model.InstanceNormalization(x, model.random(4), model.random(4)),
    ]
    expect_agreement(fusecl, model.save(tmp_path / "model.onnx", *results), model.values)


def test_corners_of_the_definitions(fusecl, tmp_path):
    model = Builder(opset=25)
    x, heads = model.input(model.random(7, scale=3)), model.input(model.random(1, 2, 3, 4))
    dividends, divisors = model.input(np.float32([1, 1e9, -1e9, 5.5])), np.float32([0.1, 7, 7, -2])
    results = [
        model.Mod(dividends, divisors, fmod=1),
        model.Celu(x, alpha=-2.0),
        model.Pow(model.input(np.float16([-1, -1])), [2049, 2050]),
        model.BatchNormalization(x, *np.float32([[2], [3], [4], [5]])),
        model.LRN(model.input(model.random(2, 5, 3, 2)), size=3, alpha=2.0),
        model.LRN(model.input(model.random(2, 2, 3, 2)), size=9, alpha=2.0),
        model.QuantizeLinear(x, np.float32(0.1), precision=0),
        model.Attention(heads, heads, heads, left_window_size=-1, right_window_size=-1),
    ]
    expect_agreement(fusecl, model.save(tmp_path / "model.onnx", *results), model.values)


def test_a_gemms_bias_is_kept_once_and_may_not_widen_the_product(fusecl, tmp_path):
    def gemm(rows, *bias):
        model = Builder()
        result = model.Gemm(model.input(model.random(rows, 8)), model.random(8, 64), model.random(*bias))
        return model.save(tmp_path / "model.onnx", result)

    assert inspect(fusecl, gemm(4096, 64))["constant_bytes"] < 4096 * 64
    assert "does not broadcast" in fusecl("inspect", gemm(1, 3, 64), status=2).stderr


def test_optional_outputs_without_a_name_are_absent(fusecl, tmp_path):
    model = Builder(opset=13)
    x, statistics = model.input(model.random(2, 3)), 1 + model.random(4, 3, scale=0.1)
    result = model.BatchNormalization(x, *statistics)
    (want,) = run_peer(model.save(tmp_path / "model.onnx", result), model.values)
    model.graph.node[-1].output.extend([""] * 4)
    (got,) = fusecl.run(model.save(tmp_path / "model.onnx"), *model.values.values())
    np.testing.assert_allclose(got, want, rtol=1e-5)


def test_names_within_a_branch_end_with_it(fusecl, tmp_path):
    model = Builder()
    x = model.input(np.float32([1, 2, 3]))
    outer = model.Neg(x)
    # It hides `outer`, and calls its result what the If calls its own.
    branch = helper.make_graph(
        [helper.make_node("Mul", [x, outer], ["if_1"])],
        "branch",
        [],
        [helper.make_tensor_value_info("if_1", TensorProto.FLOAT, [3])],
        [numpy_helper.from_array(np.float32([10, 10, 10]), outer)],
    )
    chosen = model.If(True, then_branch=branch, else_branch=branch)
    assert chosen == "if_1"
    (got,) = fusecl.run(model.save(tmp_path / "model.onnx", model.Add(chosen, outer)), *model.values.values())
    np.testing.assert_array_equal(got, [9, 18, 27])


def test_assigning_to_slices(fusecl, tmp_path):
    model = Builder()
    x, updates = model.input(model.random(3, 4, 5)), model.input(model.random(2, 5))
    result = model.ScatterND(x, [[2, -1], [0, 1]], updates)
    expect_agreement(fusecl, model.save(tmp_path / "model.onnx", result), model.values)


def residual_network(path):
    """A channels-first network with five convolutions, batch norm as nodes of its own, and a classifier."""
    model = Builder()

    def layer(x, inputs, outputs, size=3, stride=1):
        weights = model.random(outputs, inputs, size, size, scale=1.4 / size / inputs**0.5)
        sums = model.Conv(x, weights, pads=[size // 2] * 4, strides=[stride] * 2)
        near_one = [1 + model.random(outputs, scale=0.1) for _ in range(2)]
        return model.BatchNormalization(sums, near_one[0], *model.random(2, outputs, scale=0.1), near_one[1])

    x = model.input(model.random(3, 3, 16, 16), ["batch", 3, 16, 16])
    x = model.MaxPool(model.Relu(layer(x, 3, 8)), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = model.Relu(model.Add(layer(x, 8, 8), x))
    x = model.Relu(model.Add(layer(model.Relu(layer(x, 8, 16, stride=2)), 16, 16), layer(x, 8, 16, 1, stride=2)))
    scores = model.Gemm(model.Flatten(model.GlobalAveragePool(x)), model.random(10, 16), model.random(10), transB=1)
    return model.save(path, scores), model.values


def test_a_channels_first_network_is_transposed_only_at_its_input(fusecl, tmp_path):
    path, inputs = residual_network(tmp_path / "model.onnx")
    expect_agreement(fusecl, path, inputs)
    # Five convolutions, two pools, the classifier, and the transposition.
    assert inspect(fusecl, path, "--batch", "3")["kernels"] <= 9


@pytest.mark.parametrize("options", [{"per_channel": True}, {"activation_type": QuantType.QUInt8}], ids=["i8", "u8"])
def test_quantize_pairs_fold_into_integer_products(fusecl, tmp_path, options):
    source, inputs = residual_network(tmp_path / "float.onnx")
    # ONNX Runtime's quantizer expects batch norm to be folded.
    quant_pre_process(source, source, skip_symbolic_shape=True)
    path = tmp_path / "quantized.onnx"
    quantize(source, path, [inputs], **options)
    expect_agreement(fusecl, path, inputs, tolerance=1e-2)
    assert count_integer_products(fusecl, path) == 6
