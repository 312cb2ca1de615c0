"""fusecl run on a folder of pictures."""

import os
import pty
import shutil
import subprocess

import numpy as np
import pytest
from onnx_writer import node, write_model
from PIL import Image


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "My Photos").mkdir()
    return tmp_path / "My Photos"


def put(folder, name, contents):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)


def labels(result):
    return [(entry["file"], entry["classes"][0][0]["label"]) for entry in result["pictures"]]


def test_each_picture_gets_the_results_of_its_own_run(fusecl, report, model, picture, tmp_path):
    result = report("run", model, picture.parent, "--batch", 2, "--output", tmp_path / "out")
    assert len(result["pictures"]) == 5 and result["batch"] == 2
    for name, label in labels(result):
        assert label == name.removesuffix(".png").replace("_", " ")
        (alone,) = fusecl.run(model, picture.parent / name)
        np.testing.assert_allclose(np.load(tmp_path / "out" / name / "output_0.npy"), alone, rtol=1e-4)
    assert report("run", model, picture.parent)["batch"] == 8
    assert fusecl("run", model, picture.parent).stdout.splitlines()[1].split() == ["bag.png", "0.9997", "bag"]


def test_a_folder_as_people_have_it(report, model, picture, folder):
    sneaker, bag = picture.read_bytes(), picture.with_name("bag.png").read_bytes()
    for name in ["10.png", "2.PNG", "Été 2026/a=b.png", "no extension", "png inside.jpg"]:
        put(folder, name, sneaker)
    Image.open(picture.with_name("bag.png")).resize((300, 200)).convert("RGB").save(folder / "IMG_1.JPEG")
    for name in [".DS_Store", "._2.PNG", ".thumbnails/2.png", "__MACOSX/2.png", "@eaDir/2.png", "Thumbs.db", "2.txt"]:
        put(folder, name, b"\0\5\26\7")
    put(folder.parent, "elsewhere/bag.png", bag)
    (folder / "linked").symlink_to(folder.parent / "elsewhere")
    (folder / "linked" / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe")

    for _ in range(2):  # The second run must not take the first one's outputs for files of the folder.
        result = report("run", model, f"{folder}/", "--output", folder / "results")
        assert labels(result) == [
            ("2.PNG", "sneaker"),
            ("10.png", "sneaker"),
            ("IMG_1.JPEG", "bag"),
            ("linked/bag.png", "bag"),
            ("no extension", "sneaker"),
            ("png inside.jpg", "sneaker"),
            ("Été 2026/a=b.png", "sneaker"),
        ]
        assert (result["failures"], result["skipped"]) == ([], ["2.txt", "Thumbs.db", "pipe"])


def test_a_bad_file_costs_only_its_own_results(fusecl, report, model, picture, folder):
    for name in ["a.png", "c\n\x1b[2J.png", os.fsdecode(b"z\xe9.png")]:
        put(folder, name, picture.read_bytes())
    causes = {"b.png": "cut off", "d.jpg": "empty", "e.HEIC": "not a PNG", "f.png": "No such file"}
    put(folder, "b.png", picture.read_bytes()[:-100])
    put(folder, "d.jpg", b"")
    put(folder, "e.HEIC", b"\0\0\0\x18ftypheic")
    (folder / "f.png").symlink_to("gone.png")

    result = report("run", model, folder, status=2)
    assert [label for _, label in labels(result)] == ["sneaker"] * 3
    assert [failure["file"] for failure in result["failures"]] == list(causes)
    process = fusecl("run", model, folder, status=2)
    assert [line.split()[0] for line in process.stdout.splitlines()] == ["a.png", r"c\n\x1b[2J.png", r"z\xe9.png"]
    *errors, summary = process.stderr.splitlines()
    assert all(name in error and cause in error for error, (name, cause) in zip(errors, causes.items(), strict=True))
    assert summary == "note: 3 done, 4 failed"


def test_progress_shows_on_a_terminal_alone(fusecl, model, picture):
    screen, terminal = pty.openpty()
    subprocess.run([fusecl.path, "run", model, picture.parent], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"4 of 5 files" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert fusecl("run", model, picture.parent).stderr == ""


def test_open_sizes_follow_each_picture(report, folder, tmp_path):
    pool = node("MaxPool", ["x"], "y", kernel_shape=[8, 8], strides=[8, 8])
    model = write_model(tmp_path / "open.onnx", [pool], {"x": ["n", 3, "h", "w"]}, ["y"])
    for name, size in {"a.png": (32, 16), "b.png": (5, 5), "c.png": (16, 16), "d.png": (32, 16)}.items():
        Image.new("RGB", size).save(folder / name)
    result = report("run", model, folder, "--draw", tmp_path / "drawn", status=2)
    assert [entry["outputs"][0]["shape"][2:] for entry in result["pictures"]] == [[2, 4], [2, 2], [2, 4]]
    assert "does not fit" in result["failures"][0]["error"]
    assert Image.open(tmp_path / "drawn" / "c.png.png").size == (16, 16)


ALONG_THE_BATCH = {
    "scalar": [node("ReduceMax", ["x"], "y", keepdims=0)],
    "mean": [node("ReduceMean", ["x"], "mean", axes=[0, 2]), node("Sub", ["x", "mean"], "y")],
    "size": [node("Size", ["x"], "size"), node("Cast", ["size"], "real", to=1), node("Mul", ["x", "real"], "y")],
    "pool": [
        node("Transpose", ["x"], "turned", perm=[2, 1, 0, 3]),
        node("MaxPool", ["turned"], "y", kernel_shape=[3, 1], pads=[1, 0, 1, 0]),
    ],
}


@pytest.mark.parametrize(("name", "batch"), [*((name, "n") for name in ALONG_THE_BATCH), ("mean", 1)])
def test_pictures_that_share_a_run_stay_apart(fusecl, report, picture, tmp_path, name, batch):
    model = write_model(tmp_path / "model.onnx", ALONG_THE_BATCH[name], {"x": [batch, 1, 28, 28]}, ["y"])
    assert report("run", model, picture.parent, "--output", tmp_path / "out")["batch"] == 8
    (alone,) = fusecl.run(model, picture)
    shared = np.load(tmp_path / "out" / picture.name / "output_0.npy")
    assert shared.shape == alone.shape
    np.testing.assert_allclose(shared, alone, atol=1e-6)


def test_a_batch_that_the_file_fixes_is_shared_out(report, refusal, picture, tmp_path):
    def run(only_node):
        return "run", write_model(tmp_path / "model.onnx", [only_node], {"x": [4, 1, 28, 28]}, ["y"]), picture.parent

    fixed = report(*run(node("GlobalMaxPool", ["x"], "y")))
    assert fixed["batch"] == 4 and [entry["outputs"][0]["shape"] for entry in fixed["pictures"]] == [[1, 1, 1, 1]] * 5
    assert "does not start with the batch" in refusal(*run(node("ReduceMax", ["x"], "y")))


def test_mistakes_get_one_message(refusal, model, picture, folder, tmp_path):
    assert "no picture in" in refusal("run", model, folder)
    shutil.copy(picture, folder)
    assert "3 values" in refusal("run", model, folder, "--mean", "1,2,3")
    assert "another folder" in refusal("run", model, folder, "--draw", folder)
    text = write_model(tmp_path / "text.onnx", [node("Relu", ["x"], "y")], {"x": [1, 128]}, ["y"])
    assert "not that of a picture" in refusal("run", text, folder)
