"""Loading and running models from Python."""

import gc
import multiprocessing
import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import fusecl

ROWS = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def session(difference, device):
    return fusecl.load(difference, device=device)


def test_inputs_go_by_name_or_in_order(session):
    for inputs in ({"b": ROWS, "a": 3 * ROWS}, [3 * ROWS, ROWS], (3 * ROWS, ROWS)):
        (result,) = session.run(inputs)
        assert result.dtype == np.float32
        assert_array_equal(result, 2 * ROWS)
    assert [(port.name, port.shape, port.dtype) for port in session.inputs + session.outputs] == [
        ("a", (-1, 3), np.float32),
        ("b", (-1, 3), np.float32),
        ("c", (2, 3), np.float32),
    ]


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(ROWS),
        ROWS[::-1, ::-1],
        np.arange(24, dtype=np.float32).reshape(4, 6)[::2, ::2],
        np.broadcast_to(ROWS[1], (2, 3)),
        unaligned(ROWS),
        ROWS.astype(">f4"),
        ROWS.astype(np.float64) / 3,
        ROWS.astype(np.float16),
        ROWS.astype(np.int64),
        ROWS.tolist(),
    ],
)
def test_any_layout_gives_the_same_result(session, array):
    assert_array_equal(session.run([array, np.zeros((2, 3))])[0], np.asarray(array, np.float32))


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ({"a": ROWS}, fusecl.InvalidError, "the input 'b' is missing"),
        ({"a": ROWS, "B": ROWS}, fusecl.InvalidError, "no input 'B', only 'a', 'b'"),
        (ROWS, fusecl.InvalidError, "not 1 for 2"),
        ([ROWS, ROWS.T], fusecl.InvalidError, r"'b' has the shape \[\?, 3\], not \[3, 2\]"),
        ([ROWS, ROWS.astype(np.uint8)], fusecl.InvalidError, "input 'b': it holds uint8 where f32 is needed"),
        ([ROWS, ROWS.astype(np.complex64)], fusecl.UnsupportedError, "input 'b'.*not floats"),
        ([ROWS, "photo.jpg"], fusecl.UnsupportedError, "input 'b'.*not floats"),
        ([ROWS, None], fusecl.UnsupportedError, "input 'b'.*not floats"),
    ],
)
def test_bad_inputs_are_named(session, inputs, error, message):
    with pytest.raises(error, match=message):
        session.run(inputs)


def test_errors_are_ordinary_exceptions(difference, onnx_file, tmp_path):
    with pytest.raises(ValueError, match=r"absent\.onnx") as caught:
        fusecl.load(tmp_path / "absent.onnx")
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), fusecl.InvalidError)
    with pytest.raises(fusecl.Error, match=r"caf\\xe9"):
        fusecl.load_model(tmp_path / "caf\udce9.onnx")
    with pytest.raises(ValueError, match="'f8' is not one of 'f32', 'tf32', 'f16'"):
        fusecl.load(difference, precision="f8")
    with pytest.raises(ValueError, match="at least 1"):
        fusecl.load(difference, max_compilations=0)
    with pytest.raises(RuntimeError, match="no OpenCL device matches 'abacus'"):
        fusecl.load(difference, device="abacus")
    with pytest.raises(NotImplementedError, match="Det"):
        fusecl.load(onnx_file("g (float[2, 2] x) => (float y) { y = Det(x) }")).run(np.eye(2))


def test_results_outlive_later_runs_and_the_session(difference, device):
    session = fusecl.load(difference, device=device)
    (first,) = session.run([ROWS, -ROWS])
    (second,) = session.run([ROWS, ROWS])
    del session
    gc.collect()
    second += 1
    assert_array_equal(first, 2 * ROWS)
    assert_array_equal(second, np.ones((2, 3)))


def test_a_run_keeps_no_reference(session):
    array = ROWS.copy()
    before = sys.getrefcount(array)
    (result,) = session.run({"a": array, "b": array})
    with pytest.raises(ValueError):
        session.run([array, array.T])
    assert (sys.getrefcount(array), sys.getrefcount(result)) == (before, 2)


def test_the_least_recently_used_compilation_goes(difference, device):
    session = fusecl.load(difference, device=device, max_compilations=2)
    oldest = session.compile([ROWS, ROWS])
    for rows in (1, 2, 0):
        assert session.run([ROWS[:rows], ROWS[:rows]])[0].shape == (rows, 3)
    assert [kept.inputs[0].shape for kept in session.compilations] == [(0, 3), (2, 3)]
    assert session.compilations[1] is oldest
    session.run([ROWS[:1], ROWS[:1]])
    assert oldest not in session.compilations
    assert_array_equal(oldest.run([ROWS, -ROWS])[0], 2 * ROWS)


def test_an_input_that_decides_a_shape_is_compiled_for(onnx_file, device):
    model = onnx_file("g (int64[2] shape, float[2, 3] x) => (float[A, B] y) { y = Reshape(x, shape) }")
    session = fusecl.load(model, device=device)
    shape = np.zeros(2, np.int64)
    for shape[:] in ((3, 2), (6, 1), (3, 2)):
        assert_array_equal(session.run({"x": ROWS, "shape": shape})[0], ROWS.reshape(shape))
    assert len(session.compilations) == 2
    assert session.validate([shape, ROWS])
    assert session.model.graph(values={"shape": [1, 6]}).outputs[0].shape == (1, 6)


def test_threads_share_a_session(difference, device):
    session = fusecl.load(difference, device=device, max_compilations=2)

    def work(number):
        rows = np.full((1 + number % 3, 3), number, np.float32)
        return all(np.array_equal(session.run([rows * turn, rows])[0], rows * (turn - 1)) for turn in range(20))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(8)))
    assert len(session.compilations) == 2


def test_other_threads_go_on_during_a_run(device, random):
    graph = fusecl.Graph()
    x = graph.input("x", (512, 512))
    graph.output("y", x @ x @ x)
    session, array = fusecl.compile(graph, device=device), random(512, 512)
    is_done, seen = False, False

    def run_until_seen():
        nonlocal is_done
        deadline = time.monotonic() + 10
        while not seen and time.monotonic() < deadline:
            session.run(array)
        is_done = True

    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # Now only a call that releases the GIL lets this thread back in.
    try:
        worker = threading.Thread(target=run_until_seen)
        worker.start()
        seen = not is_done
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert seen


def test_a_forked_child_is_refused_instead_of_hanging(session):
    def child():
        with pytest.raises(fusecl.DeviceError, match="spawn"):
            session.run([ROWS, ROWS])

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


def test_devices_are_listed_and_selected():
    first = fusecl.devices()[0]
    assert first.compute_units > 0
    assert fusecl.Device(0).name == fusecl.Device(first.name).name == first.name
    assert fusecl.Device("gpu" if first.is_gpu else "cpu").is_gpu == first.is_gpu


def test_pictures_are_classified_in_a_batch(fashion, demo):
    files = sorted((demo / "pictures").iterdir())
    (scores,) = fashion.run(np.concatenate([fashion.model.prepare(file) for file in files]))
    assert [fashion.model.labels[best] for best in scores.argmax(1)] == [file.stem.replace("_", " ") for file in files]


def test_pictures_take_the_normalisation_of_the_file_or_the_caller(fashion, demo, tmp_path):
    model, file = fashion.model, demo / "pictures" / "bag.png"
    grey = np.array(Image.open(file))
    assert model.normalization("picture") == {"mean": [73], "std": [90]}
    for picture in (file, str(file), grey, Image.open(file), fusecl.load_picture(file)):
        assert_allclose(model.prepare(picture)[0, ..., 0], (grey - 73.0) / 90, atol=1e-6)
    assert_allclose(model.prepare(file, std=2)[0, ..., 0], grey / 2)
    assert_allclose(fusecl.picture_to_input(file, model.inputs[0])[0, ..., 0], grey / 255, atol=1e-6)
    assert fusecl.visible_region(grey[:14], (1, 28, 28, 1), resize="crop") == (7, 0, 14, 14)
    assert fusecl.visible_region(grey[:14], (1, 28, 28, 1), resize="letterbox") == (0, -7, 28, 28)
    fusecl.save_png(tmp_path / "copy.png", grey)
    assert_array_equal(Image.open(tmp_path / "copy.png"), np.dstack([grey] * 3))
    with pytest.raises(ValueError, match=r"a picture is u8\[height, width, 3\], not f32"):
        model.prepare(ROWS)
    with pytest.raises(ValueError, match="no input 1, only"):
        model.prepare(file, 1)
    (tmp_path / "labels.txt").write_text("background\ncat\ndog\n")
    assert fusecl.load_labels(tmp_path / "labels.txt", 2) == ["cat", "dog"]


def test_frames_are_prepared_on_the_device(device):
    graph = fusecl.Graph()
    graph.output("same", graph.input("picture", (1, 4, 6, 3)))
    frames = fusecl.FrameFormat(width=12, height=12, pixels="bgra")
    frame = np.random.default_rng(0).integers(0, 256, frames.shape, np.uint8)
    options = {"resize": "crop", "mean": (1, 2, 3), "std": 2}
    (result,) = fusecl.compile(fusecl.with_frame_input(graph, frames, **options), device=device).run(frame)
    assert_allclose(result, fusecl.picture_to_input(frame[..., 2::-1], graph.inputs[0], **options), atol=0.51)


def test_validation_reports(session):
    report = session.validate([ROWS, -ROWS], expected={"c": 2 * ROWS})
    assert report and report.first_mismatch is None and report.outputs[0].against_expected.error == 0
    assert report.groups[0].kernel.operators == ["subtract"]
    report = session.validate([ROWS, -ROWS], expected=2 * ROWS + np.eye(2, 3, 2))
    assert not report and not report.passed
    assert report.outputs[0].against_expected.worst_index == 2
    assert "FAIL" in str(report)
    assert session.validate([ROWS, -ROWS], expected=2.01 * ROWS, tolerance=0.1)


def test_a_layer_that_overflows_half_is_named_and_kept(device, random):
    graph = fusecl.Graph()
    x = graph.input("x", (8, 8))
    graph.set_layer_name("large")
    x = fusecl.square(x @ (300 * random(8, 8)))
    graph.set_layer_name("small")
    graph.output("y", x @ (random(8, 8) / 1000))
    report = fusecl.validate(graph, device=device, precision="f16")
    assert not report and "large" in report.layers_beyond_half
    assert fusecl.validate(graph, device=device, precision="f16", keep_f32=report.layers_beyond_half)


def test_profiles_and_inspections(fashion, device):
    profile = fashion.profile(np.zeros((1, 28, 28, 1)))
    graph = fashion.model.graph()
    kernels = fusecl.inspect(graph, device=device).kernels
    assert [row.kernel.layers for row in profile.kernels] == [kernel.layers for kernel in kernels]
    assert sum(row.share for row in profile.kernels) == pytest.approx(1)
    assert len(str(profile).splitlines()) == 1 + len(kernels)
    assert len(fusecl.inspect(graph, device=device, fusion=False).kernels) > len(kernels)
    kinds = {kernel.kind for kernel in fusecl.inspect(graph, device=device, kernels="desktop").kernels}
    assert kinds & {"gemm_local", "gemm_skinny"}


def test_tuning_stores_its_results_and_can_be_interrupted(device, random, tmp_path):
    graph = fusecl.Graph()
    graph.output("y", graph.input("x", (16, 16)) @ random(16, 16))
    options = {"device": device, "tuning": tmp_path / "tuning.txt", "budget_seconds": 0.5}
    progress = []
    report = fusecl.tune(graph, on_progress=progress.append, **options)
    assert report.layers[0].choice in report.file.read_text() and progress[-1] == 1
    with pytest.raises(ZeroDivisionError):
        fusecl.tune(graph, on_progress=lambda done: done / 0, **options)
