"""The bundled demo model, which lets these tests run without any other data."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

DEMO = Path(__file__).resolve().parents[2] / "examples" / "demo"


@pytest.fixture
def model():
    return DEMO / "fashion.tflite"


@pytest.fixture
def picture():
    return DEMO / "pictures" / "sneaker.png"


@pytest.fixture
def pixels(picture):
    return np.array(Image.open(picture))


@pytest.fixture
def array(pixels):
    """The picture as the model's metadata says to prepare it."""
    return ((pixels - 73.0) / 90).astype(np.float32).reshape(1, 28, 28, 1)


@pytest.fixture
def report(fusecl):
    """Runs the program with --json, and returns the one object that it must print."""
    return lambda *arguments, status=0: json.loads(fusecl(*arguments, "--json", status=status).stdout)


@pytest.fixture
def input_from(fusecl, model, tmp_path):
    """The tensor that the program makes of an INPUT argument."""

    def prepare(*arguments):
        fusecl("validate", model, *arguments, "--dump", tmp_path / "dump")
        return np.load(tmp_path / "dump" / "input_0.npy")

    return prepare


@pytest.fixture
def refusal(fusecl):
    """Runs the program, and returns the one line with which it must fail."""

    def refuse(*arguments, status=2):
        process = fusecl(*arguments, status=status)
        assert process.stdout == ""
        (line,) = process.stderr.splitlines()
        return line

    return refuse
