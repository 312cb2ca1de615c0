"""fusecl gemm against NumPy, and fusecl tune."""

import re

import numpy as np
import pytest


def operands(folder):
    return [np.load(folder / f"{name}.npy") for name in ("lhs", "rhs", "bias", "dst")]


def test_gemm_needs_no_flags(report, tmp_path):
    assert report("gemm", "--output", tmp_path)["passed"]
    lhs, rhs, bias, dst = operands(tmp_path)
    assert (lhs.shape, rhs.shape, bias.shape) == ((1, 7, 5), (1, 5, 3), (1, 7, 3))
    np.testing.assert_allclose(dst, lhs @ rhs, atol=1e-5)


def test_gemm_with_blocks_an_image_and_post_ops(fusecl, tmp_path):
    flags = "--m 17 --n 21 --k 13 --batch 2 --alpha -0.75 --beta -0.35 --type f16 --variant reshaped --image"
    flags += " --n0 8 --h0 2 --transpose-rhs --post-op sub:bn:second --post-op leaky-relu:0.25"
    fusecl("gemm", *flags.split(), "--output", tmp_path)
    lhs, rhs, bias, dst = (array.astype(np.float32) for array in operands(tmp_path))
    want = np.load(tmp_path / "post_op_0.npy") - (-0.75 * lhs @ rhs - 0.35 * bias)
    np.testing.assert_allclose(dst, np.where(want < 0, want / 4, want), atol=1e-2)


def test_gemm_in_8_bits(fusecl, tmp_path):
    flags = "--type qasymm8 --m 9 --n 20 --k 33 --lhs-scale 0.5 --rhs-scale 0.25 --dst-scale 128"
    flags += " --lhs-zero-point 120 --rhs-zero-point 130 --dst-zero-point 100"
    fusecl("gemm", *flags.split(), "--output", tmp_path)
    lhs, rhs, bias, dst = operands(tmp_path)
    assert (dst.dtype, bias.dtype, bias.shape) == (np.uint8, np.int32, (20,))
    high = ((lhs.astype(int) - 120) @ (rhs.astype(int) - 130) + bias + 1) // 2
    np.testing.assert_array_equal(dst, np.clip(np.sign(high) * ((abs(high) + 256) // 512) + 100, 0, 255))
    assert len(np.unique(dst)) > 50


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--image", "need --variant"),
        ("--variant reshaped-rhs --image --n0 3", "4, 8 or 16"),
        ("--post-op swish", "the post-ops are"),
        ("--post-op linear:2", "takes 2 numbers"),
        ("--lhs-scale 2", "8-bit"),
        ("--type qasymm8 --lhs-zero-point 256", "from 0 to 255"),
        ("--type qasymm8 --dst-scale 0", "above 0"),
        ("--m 2000000000 --k 2000000000", "lhs"),
    ],
)
def test_gemm_refuses(refusal, flags, reason):
    assert reason in refusal("gemm", *flags.split())


def test_tuned_choices_serve_later_runs(fusecl, report, model, tmp_path, monkeypatch):
    def source(*flags):
        fusecl("inspect", model, "--kernels", "mobile", "--source", tmp_path / "source", *flags)
        return "".join(path.read_text() for path in (tmp_path / "source").iterdir())

    monkeypatch.setenv("FUSECL_CACHE_DIR", str(tmp_path / "cache"))
    built_in = source()
    tuned = report("tune", model, "--kernels", "mobile", "--budget", 1)
    store = tmp_path / "cache" / "tuning-1.txt"
    assert tuned["file"] == str(store)
    assert tuned["layers"][0]["choice"] in store.read_text()
    assert (store.stat().st_mode & 0o777, store.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    # Timings vary, so a choice that no search makes shows whether the file is read.
    carried = tmp_path / "carried.txt"
    carried.write_text(re.sub(r"group_size=\d+(.*?) *#.*", r"group_size=7\1", store.read_text()))
    store.write_text(carried.read_text())
    assert "#define GROUP_SIZE 7\n" in source()
    store.write_bytes(b"\0garbage")
    assert source() == built_in
    assert "#define GROUP_SIZE 7\n" in source("--tuning", carried)


def test_a_file_that_holds_no_tuning_is_named_and_kept(refusal, model, tmp_path):
    notes = tmp_path / "notes.txt"
    assert "notes.txt" in refusal("bench", model, "--tuning", notes)
    notes.write_text("mine")
    assert "not a tuning file" in refusal("tune", model, "--tuning", notes)
    assert notes.read_text() == "mine"
    assert "budget" in refusal("tune", model, "--budget", 0)
