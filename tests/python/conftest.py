"""Small models for the tests of the Python package."""

from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

import fusecl

DEMO = Path(__file__).resolve().parents[2] / "examples" / "demo"


@pytest.fixture(scope="session")
def device():
    """One for all tests, which so share their built programs."""
    return fusecl.Device()


@pytest.fixture(scope="session")
def demo():
    return DEMO


@pytest.fixture(scope="session")
def fashion(device):
    return fusecl.load(DEMO / "fashion.tflite", device=device)


@pytest.fixture
def onnx_file(tmp_path):
    """Saves a graph that is written in ONNX's text format."""

    def save(text):
        onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 19]> {text}'), tmp_path / "model.onnx")
        return tmp_path / "model.onnx"

    return save


@pytest.fixture
def difference(onnx_file):
    return onnx_file("difference (float[N, 3] a, float[N, 3] b) => (float[N, 3] c) { c = Sub(a, b) }")


@pytest.fixture
def random():
    generator = np.random.default_rng(0)
    return lambda *shape: generator.standard_normal(shape, np.float32)
