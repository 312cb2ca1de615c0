"""Published and exported models against ONNX Runtime. The exports run only with FUSECL_FULL_TESTS=1."""

import os
from pathlib import Path

import numpy as np
import onnx
import onnx_models
import pytest
from onnx_peer import Builder, count_integer_products, expect_agreement, inspect, relative_error, run_peer

FOLDER = Path(os.environ.get("FUSECL_ONNX_MODELS", Path(__file__).resolve().parents[2] / "build" / "onnx_models"))
full = pytest.mark.skipif(not os.environ.get("FUSECL_FULL_TESTS"), reason="FUSECL_FULL_TESTS is not set")
PRECISIONS = [("f32", 1e-4), ("f16", 1e-2)]


def sentences(batch, names):
    """Token ids of 24, 9 and 15 tokens, padded to 24."""
    mask = (np.arange(24) < np.array([[24], [9], [15]])).astype(np.int64)[-batch:]
    ids = np.random.default_rng(0).integers(1000, 20000, mask.shape) * mask
    values = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    return {name: values[name] for name in names}


@pytest.fixture(scope="module")
def photographs(shared):
    return np.concatenate([onnx_models.photograph(shared / "images" / name) for name in onnx_models.PHOTOGRAPHS])


@pytest.fixture(scope="module")
def minilm():
    return onnx_models.make(FOLDER, "minilm")


MINILM_INPUTS = ("input_ids", "attention_mask", "token_type_ids")


@pytest.mark.parametrize(("precision", "tolerance"), PRECISIONS)
@pytest.mark.parametrize("batch", [1, 3])
def test_minilm(fusecl, minilm, batch, precision, tolerance):
    expect_agreement(fusecl, minilm, sentences(batch, MINILM_INPUTS), "--precision", precision, tolerance=tolerance)


def test_minilm_converted_to_f16(fusecl, minilm, tmp_path):
    from onnxruntime.transformers.float16 import convert_float_to_float16

    onnx.save(convert_float_to_float16(onnx.load(minilm), keep_io_types=True), tmp_path / "minilm_f16.onnx")
    inputs = sentences(3, MINILM_INPUTS)
    (got,) = fusecl.run(tmp_path / "minilm_f16.onnx", *inputs.values())
    assert 1e-5 < relative_error(got, run_peer(minilm, inputs)[0]) < 1e-2


def test_minilm_quantized_dynamically(fusecl, minilm):
    path = onnx_models.make(FOLDER, "minilm_quantized")
    inputs = sentences(3, MINILM_INPUTS)
    (exact,) = run_peer(minilm, inputs)
    # One step in one layer grows, so the two are compared by what quantization costs each.
    peer_loss = relative_error(run_peer(path, inputs)[0], exact)
    assert relative_error(fusecl.run(path, *inputs.values())[0], exact) < 1.2 * peer_loss


def test_loading_holds_the_weights_at_most_twice_beside_the_devices_copy(fusecl, minilm, tmp_path):
    model = Builder()
    tiny = model.save(tmp_path / "tiny.onnx", model.Relu(model.input(model.random(1))))
    # The second run counts, because the first may also hold the driver's compiler.
    _, driver, _, peak = (fusecl.peak_memory("bench", path, "--runs", "1") for path in (tiny, tiny, minilm, minilm))
    ratio = (peak - driver - inspect(fusecl, minilm)["constant_bytes"]) / minilm.stat().st_size
    print(f"host memory: {ratio:.2f} times the weights")
    assert ratio < 2


@full
@pytest.mark.parametrize(("precision", "tolerance"), PRECISIONS)
@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("name", onnx_models.EXPORTS)
def test_export(fusecl, photographs, name, batch, precision, tolerance):
    is_text = name.startswith("distilbert")
    inputs = sentences(batch, MINILM_INPUTS[:2]) if is_text else {"image": photographs[:batch]}
    path = onnx_models.make(FOLDER, name)
    (output,) = expect_agreement(fusecl, path, inputs, "--precision", precision, tolerance=tolerance)
    if batch > 1:
        assert relative_error(output[0], output[1]) > 10 * tolerance, "the output hardly depends on the input"


@full
def test_a_quantized_resnet_finds_the_same_classes(fusecl, photographs):
    path = FOLDER / "resnet18_qdq.onnx"
    samples = [{"image": photograph[None]} for photograph in photographs]
    onnx_models.quantize(onnx_models.make(FOLDER, "resnet18_script"), path, samples, per_channel=True)
    classes = fusecl.run(path, photographs)[0].argmax(1).tolist()
    assert classes == run_peer(path, {"image": photographs})[0].argmax(1).tolist()
    assert len(set(classes)) == len(photographs)
    assert count_integer_products(fusecl, path) == 21
