"""What each command prints and writes."""

import json

import numpy as np
import pytest


def test_devices_marks_the_one_that_commands_use(fusecl, report, model):
    (default,) = [device for device in report("devices")["devices"] if device["default"]]
    assert default["name"] in fusecl("devices").stdout
    assert report("inspect", model)["device"] == default["name"]
    assert report("inspect", model, "--device", default["index"])["device"] == default["name"]


def test_run_names_every_bundled_picture_from_metadata_alone(fusecl, model, picture):
    pictures = sorted(picture.parent.iterdir())
    assert len(pictures) == 5
    for path in pictures:
        process = fusecl("run", model, path)
        lines = process.stdout.splitlines()
        assert len(lines) == 5
        assert lines[0].endswith(path.stem.replace("_", " "))
        assert process.stderr == ""


def test_run_shows_the_scores_that_it_writes(report, model, picture, tmp_path):
    (best,) = report("run", model, picture, "--top", 3, "--output", tmp_path / "new" / "folder")["classes"]
    scores = np.load(tmp_path / "new" / "folder" / "output_0.npy")
    assert (scores.dtype, scores.shape) == (np.float32, (1, 10))
    assert [entry["class"] for entry in best] == list(np.argsort(-scores[0])[:3])
    assert [entry["score"] for entry in best] == list(np.sort(scores[0])[::-1][:3])


def test_an_array_sets_the_open_batch(fusecl, report, model, array):
    items = [array, array[:, ::-1], -array]
    (together,) = fusecl.run(model, np.concatenate(items))
    np.testing.assert_allclose(together, np.concatenate([fusecl.run(model, item)[0] for item in items]), rtol=1e-4)
    assert len(report("run", model, np.concatenate(items))["classes"]) == 3


def test_inputs_and_shapes_go_by_name(report, model, picture):
    name = report("inspect", model)["inputs"][0]["name"]
    assert report("inspect", model, "--batch", 2)["outputs"][0]["shape"] == [2, 10]
    classes = report("run", "--shape", f"{name}=3x28x28x1", model, f"{name}={picture}")["classes"]
    assert [best[0]["label"] for best in classes] == ["sneaker"] * 3


def test_labels_stay_text(fusecl, report, model, picture, tmp_path):
    labels = tmp_path / "labels.txt"
    labels.write_bytes(b"\xef\xbb\xbf" + b"other\r\n" * 7 + b"\r\n\x1b[2J{}caf\xc3\xa9\xff\r\n" + b"other\r\n" * 2)
    assert fusecl("run", model, picture, "--labels", labels, "--top", 1).stdout.endswith("\\x1b[2J{}café\\xff\n")
    assert report("run", model, picture, "--labels", labels)["classes"][0][0]["label"] == "\x1b[2J{}café\ufffd"


def test_validate_passes_and_dumps_each_group(fusecl, report, model, picture, tmp_path):
    result = report("validate", model, picture, "--dump", tmp_path / "dump")
    assert result["passed"] and result["first_mismatch"] is None
    kinds = [kernel["kind"] for kernel in report("inspect", model)["groups"]]
    # A product whose depth is shared out takes two kernels.
    assert len(result["groups"]) == len(kinds) - kinds.count("gemm_parts")
    groups = [np.load(tmp_path / "dump" / f"group_{index}.npy") for index in range(len(result["groups"]))]
    np.testing.assert_array_equal(groups[-1], fusecl.run(model, picture)[0])


def test_validate_fails_on_a_mismatch(fusecl, report, model, picture):
    (scores,) = fusecl.run(model, picture)
    fusecl("validate", model, picture, "--expect", scores.astype(np.float64))
    result = report("validate", model, picture, "--expect", scores * 1.01, status=1)
    assert result["outputs"][0]["against_expected"]["error"] == pytest.approx(0.01, rel=0.02)
    fusecl("validate", model, picture, "--expect", scores * 1.01, "--tolerance", 0.05)
    assert report("validate", model, "--tolerance", 0, status=1)["first_mismatch"] is not None


def test_bench_times_the_run_and_each_kernel(fusecl, report, model, tmp_path):
    result = report("bench", model, "--runs", 20, "--profile", "--trace", tmp_path / "trace.json")
    assert result["runs"] == 20
    assert 0 < result["median_ms"] <= result["p99_ms"]
    assert result["device_ms"] > 0 and result["load_ms"] > 0 and result["device"]
    assert sum(kernel["share"] for kernel in result["profile"]) == pytest.approx(1)

    events = [event for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"] if event["ph"] == "X"]
    assert [event["args"]["layers"] for event in events] == [kernel["layers"] for kernel in result["profile"]]
    assert [event["ts"] for event in events] == sorted(event["ts"] for event in events)
    assert "GFLOP/s" in fusecl("bench", model, "--runs", 1, "--profile").stdout


def test_inspect_shows_fusion_and_memory(fusecl, report, model, tmp_path):
    fused = report("inspect", model, "--source", tmp_path / "source")
    assert fused["launches"] <= fused["kernels"] < fused["nodes"]
    assert fused["kernels"] < report("inspect", model, "--no-fusion")["kernels"]
    assert 0 < fused["arena_lower_bound_bytes"] <= fused["arena_bytes"] < fused["arena_no_reuse_bytes"]
    assert "__kernel" in (tmp_path / "source" / "program.cl").read_text()

    reasons = [group["stop_reason"] for group in fused["groups"] if group["stop_reason"]]
    text = fusecl("inspect", model).stdout
    assert reasons and all(reason in text for reason in reasons)
