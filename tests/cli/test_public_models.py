"""Scores, boxes and masks from the public models under FUSECL_TEST_DATA."""

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def run(report, shared):
    return lambda model, image, *flags: report(
        "run", shared / f"models/{model}.tflite", shared / "images" / image, *flags
    )


def changed_pixels(drawing, original):
    return (np.array(Image.open(drawing)) != np.array(Image.open(original).convert("RGB"))).any(axis=-1)


def test_a_residual_network_fuses_into_a_kernel_for_each_layer(report, shared):
    assert report("inspect", shared / "models/resnet8_f32.tflite", "--kernels", "cpu")["kernels"] <= 12


def test_a_float_classifier_says_what_it_assumed(fusecl, shared):
    command = ["run", shared / "models/mobilenet_v1_025_f32.tflite", shared / "images/parrot.jpg"]
    command += ["--labels", shared / "labels/imagenet_1001.txt"]
    told = fusecl(*command, "--mean", 127.5, "--std", 127.5)
    assert told.stdout.splitlines()[0].endswith("macaw") and told.stderr == ""
    assert "--mean 0 --std 255" in fusecl(*command).stderr


@pytest.mark.parametrize(
    ("image", "label"),
    [
        ("parrot.jpg", "macaw"),
        ("grace_hopper.bmp", "military uniform"),
        ("cat.png", "Egyptian cat"),
        ("coffee.png", "espresso"),
    ],
)
def test_a_quantized_classifier_needs_no_flags(run, image, label):
    best = run("mobilenet_v2_int8", image)["classes"][0][0]
    assert best["label"] == label
    assert 0.2 < best["score"] <= 1


@pytest.mark.parametrize(("image", "expected"), [("grace_hopper.bmp", 1), ("no_person_96.bmp", 0)])
def test_a_signed_grey_input(run, image, expected):
    assert run("person_detect_int8", image)["classes"][0][0]["class"] == expected


@pytest.mark.parametrize(("image", "expected"), [("person_96.bmp", 1), ("no_person_96.bmp", 0)])
def test_the_person_detector_on_its_own_samples(report, shared, image, expected):
    # person_96.bmp is no ordinary picture: its bytes are the signed input itself, which is how TFLite Micro reads both.
    stored = np.array(Image.open(shared / "images" / image).convert("L")).view(np.int8).reshape(1, 96, 96, 1)
    assert report("run", shared / "models/person_detect_int8.tflite", stored)["classes"][0][0]["class"] == expected


@pytest.mark.parametrize("resize", ["stretch", "crop", "letterbox"])
def test_boxes_lie_on_the_picture(run, shared, tmp_path, resize):
    flags = ["--resize", resize, "--labels", shared / "labels/coco.txt", "--draw", tmp_path / "boxes.png"]
    found = run("ssd_mobilenet_v1_uint8", "grace_hopper.bmp", *flags)["detections"]
    tie = next(detection for detection in found if detection["label"] == "tie")
    np.testing.assert_allclose(tie["box"], [225, 420, 300, 540], atol=25)

    left, top, right, bottom = (round(edge) for edge in tie["box"])
    changed = changed_pixels(tmp_path / "boxes.png", shared / "images/grace_hopper.bmp")
    assert changed[top:bottom, left + 1].all() and changed[bottom - 2, left:right].all()
    assert not changed[(top + bottom) // 2, (left + right) // 2]


@pytest.mark.parametrize("resize", ["stretch", "letterbox"])
def test_a_mask_outlines_the_person(run, shared, tmp_path, resize):
    run("selfie_seg_fp16", "grace_hopper.bmp", "--resize", resize, "--draw", tmp_path / "mask.png")
    changed = changed_pixels(tmp_path / "mask.png", shared / "images/grace_hopper.bmp")
    face, uniform = changed[150:290, 210:320], changed[450:580, 60:450]
    flag, wall = changed[20:280, 10:130], changed[20:280, 400:500]
    assert face.all() and uniform.mean() > 0.99
    assert not flag.any() and not wall.any()


def test_a_mask_of_many_classes_lists_their_shares(run, shared):
    mask = run("deeplabv3_f32", "cat.png", "--labels", shared / "labels/pascal_voc.txt")["mask"]
    assert mask[0]["label"] == "cat"
    assert sum(entry["share"] for entry in mask) == pytest.approx(1)


def test_other_outputs_are_summarised(fusecl, shared):
    text = fusecl("run", shared / "models/blazeface_fp16.tflite", shared / "images/grace_hopper.bmp").stdout
    assert "regressors" in text and "f32[1, 896, 1]" in text
