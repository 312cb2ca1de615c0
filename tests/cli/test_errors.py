"""Each mistake gets one clear message and the right exit status."""

import numpy as np
import pytest
from PIL import Image


@pytest.mark.parametrize("command", ["devices", "run", "validate", "bench", "inspect"])
def test_no_device(refusal, model, picture, tmp_path, monkeypatch, command):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    arguments = {"devices": [], "run": [model, picture]}.get(command, [model])
    assert "OpenCL device" in refusal(command, *arguments, status=3)


def test_unknown_device(fusecl, refusal, model, monkeypatch):
    assert "abacus" in refusal("inspect", model, "--device", "abacus", status=3)
    monkeypatch.setenv("FUSECL_DEVICE", "abacus")
    assert "abacus" in refusal("inspect", model, status=3)
    assert "abacus" in fusecl("devices").stderr


def test_missing_files(refusal, model, picture, tmp_path):
    assert "absent.tflite: No such file" in refusal("run", tmp_path / "absent.tflite", picture)
    assert "absent.png: No such file" in refusal("run", model, tmp_path / "absent.png")
    assert "absent.txt: No such file" in refusal("run", model, picture, "--labels", tmp_path / "absent.txt")
    assert "cannot write" in refusal("inspect", model, "--dot", tmp_path / "absent" / "graph.dot")
    assert "cannot create the folder" in refusal("run", model, picture, "--output", picture)


@pytest.mark.parametrize("size", [0, 6, 100, 90_000])
def test_cut_off_model(refusal, model, tmp_path, size):
    (tmp_path / "cut.tflite").write_bytes(model.read_bytes()[:size])
    assert "cut.tflite" in refusal("inspect", tmp_path / "cut.tflite")


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.bmp", "a.gif", "a.pgm"])
def test_cut_off_picture(refusal, model, pixels, tmp_path, name):
    path = tmp_path / name
    Image.fromarray(pixels).save(path)
    path.write_bytes(path.read_bytes()[:-100])
    assert f"{name}: the picture is cut off" in refusal("run", model, path)


def test_unreadable_picture(refusal, model, pixels, tmp_path):
    Image.fromarray(pixels).save(tmp_path / "a.tiff")
    assert "a.tiff: it is not a PNG, JPEG" in refusal("run", model, tmp_path / "a.tiff")


def test_wrong_arrays(refusal, model, array, tmp_path):
    message = refusal("run", model, np.zeros((1, 32, 28, 1), np.float32))
    assert "[1, 32, 28, 1]" in message and "f32[?, 28, 28, 1]" in message
    assert "f32[2, 28, 28, 1]" in refusal("run", model, array, "--batch", 2)
    assert "uint8" in refusal("run", model, array.astype(np.uint8))
    assert "not 2 for 1" in refusal("run", model, array, array)
    assert "f32[1, 10]" in refusal("validate", model, "--expect", array)
    np.savez(tmp_path / "a.npz", array)
    assert "archive" in refusal("run", model, tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--frobnicate", "--frobnicate"),
        ("--top 0", "--top takes a whole number"),
        ("--precision f64", "f32|tf32|f16"),
        ("--mean 1 2 3", "3 values, but the input has 1 channel"),
        ("--mean 1,x", "not 'x'"),
        ("--std 0", "must not be 0"),
        ("--shape other=1x28x28x1", "no input's name"),
        ("--shape 1x28x", "such as 1x3x224x224"),
        ("--batch 2000000000", "limit"),
        ("--draw unwritten.png", "neither boxes nor a mask"),
    ],
)
def test_bad_options(refusal, model, picture, flags, cause):
    assert cause in refusal("run", model, picture, *flags.split())


def test_errors_are_json_too(report, model):
    assert "INPUT is required" in report("run", model, status=2)["error"]


def test_help(fusecl, refusal):
    assert "see fusecl --help" in refusal()
    assert "validate" in fusecl("--help").stdout
    assert "--labels FILE" in fusecl("run", "--help").stdout
