"""Names from a model file stay text, wherever they are written."""

import json
import shlex
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from browser import evaluate
from onnx_writer import node, write_model

# Markup for HTML, Graphviz, JSON, OpenCL C, fmt and a shell; then what a terminal obeys.
MARKUP = r"""EVIL</title></script><img src=x onerror="document.title='owned'">&amp;\N"];*/{0}$(exit)`exit`\ """
NAME = MARKUP + "\n#error \x1b[2J\r\u202e\u009b\x00"
SHOWN = MARKUP + r"\n#error \x1b[2J\r\u202e\x9b\x00"


@pytest.fixture
def hostile(tmp_path):
    """Its first layer overflows half, so that validate has a name to give back."""
    nodes = [
        node("MatMul", [NAME + "in", "large"], "y", NAME + "first"),
        node("MatMul", ["y", "small"], NAME + "out", NAME + "second"),
    ]
    constants = {"large": np.full((4, 4), 1e7), "small": np.eye(4) * 1e-7}
    return write_model(tmp_path / "<b>&\x1b.onnx", nodes, {NAME + "in": [2, 4]}, [NAME + "out"], constants)


def test_in_the_terminal(fusecl, hostile, tmp_path):
    unsupported = write_model(tmp_path / "bad.onnx", [node(NAME, ["x"], "y", NAME)], {"x": [1]}, ["y"])
    for process in [
        fusecl("inspect", hostile),
        fusecl("validate", hostile),
        fusecl("bench", hostile, "--profile", "--runs", 1),
        fusecl("tune", hostile, "--budget", 0.01, "--tuning", tmp_path / "tuning.txt"),
        fusecl("run", hostile, np.zeros(3, np.float32), status=2),
        fusecl("inspect", unsupported, status=2),
    ]:
        text = process.stdout + process.stderr
        assert r"\n#error \x1b[2J" in text
        assert all(line.isprintable() and not line.startswith("#error") for line in text.split("\n"))
    assert "EVIL" not in (tmp_path / "tuning.txt").read_text()


def test_in_json(fusecl, hostile, tmp_path):
    text = fusecl("inspect", hostile, "--json").stdout
    assert text.isascii() and text[:-1].isprintable()
    assert json.loads(text)["inputs"][0]["name"] == NAME + "in"
    fusecl("bench", hostile, "--runs", 1, "--trace", tmp_path / "trace.json")
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"][1]["args"]["layers"] == [NAME + "first"]


def test_in_kernel_source(fusecl, hostile, tmp_path):
    for kernels in ["cpu", "mobile", "desktop"]:
        fusecl("inspect", hostile, "--kernels", kernels, "--source", tmp_path)
        source = (tmp_path / "program.cl").read_text()
        assert "__kernel" in source and "EVIL" not in source


def test_in_a_suggested_flag(fusecl, hostile):
    (line,) = [
        line
        for line in fusecl("validate", hostile, "--precision", "f16", status=1).stdout.split("\n")
        if "--keep" in line
    ]
    assert shlex.split(line) == [f"--keep-f32={SHOWN}first"]
    fusecl("validate", hostile, "--precision", "f16", *shlex.split(line))


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_in_a_drawing(fusecl, hostile, tmp_path):
    fusecl("inspect", hostile, "--dot", tmp_path / "graph.dot")
    drawing = ElementTree.fromstring(subprocess.check_output(["dot", "-Tsvg", tmp_path / "graph.dot"]))
    assert len(drawing.findall(".//*[@class='node']")) == 2
    assert any(text.endswith(SHOWN[-60:] + "first") for text in drawing.itertext())


def test_in_a_page(fusecl, hostile, tmp_path):
    fusecl("inspect", hostile, "--html", tmp_path / "page.html")
    title, tags, texts = evaluate(
        tmp_path / "page.html",
        """return [document.title, document.querySelectorAll("img, script, h1 b").length,
                   [...document.querySelectorAll("p, bdi, dd")].map((element) => element.textContent)];""",
    )
    assert title == r"<b>&\x1b.onnx · fusecl"
    assert tags == 2  # The page's script, and the test's.
    assert {SHOWN + end for end in ["in", "out", "first", "second"]} <= set(texts)
    assert f"matmul '{SHOWN}second' is not element-wise" in texts
