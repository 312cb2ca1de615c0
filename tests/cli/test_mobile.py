"""Whole models through the mobile kernels, and in half precision."""

import pytest

MOBILE = ["--kernels", "mobile"]
HALF = ["--precision", "f16"]


@pytest.mark.parametrize("flags", [MOBILE, HALF], ids=" ".join)
def test_the_demo_model(report, model, picture, flags):
    assert report("validate", model, picture, *flags)["passed"]


@pytest.mark.parametrize(("name", "flags"), [("person_detect_int8", MOBILE), ("mobilenet_v1_025_f32", MOBILE + HALF)])
def test_public_models(report, shared, name, flags):
    picture = shared / "images" / "grace_hopper.bmp"
    assert report("validate", shared / f"models/{name}.tflite", picture, *flags)["passed"]
