"""Arrays and pictures as NumPy and Pillow write them."""

import numpy as np
import pytest
from PIL import Image, ImageOps

RAW = ("--mean", 0, "--std", 1)
ORIENTATION = 0x0112


@pytest.mark.parametrize(
    ("dtype", "order", "version"),
    [("<f4", "C", 1), ("<f4", "F", 2), (">f4", "C", 3), ("<f8", "C", 1), (">f8", "F", 1), ("<f2", "F", 1)],
)
def test_arrays(input_from, array, tmp_path, dtype, order, version):
    saved = array.astype(dtype, order=order)
    with (tmp_path / "no_suffix").open("wb") as file:
        np.lib.format.write_array(file, saved, (version, 0))
    np.testing.assert_array_equal(input_from(tmp_path / "no_suffix"), saved.astype(np.float32))


def test_normalisation_comes_from_the_flags_or_else_the_model(input_from, picture, pixels, array):
    np.testing.assert_array_equal(input_from(picture), array)
    np.testing.assert_array_equal(input_from("--mean", -2, "--std", 4, picture).squeeze(), (pixels + 2.0) / 4)


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("RGB", "a.png"),
        ("RGBA", "a.png"),
        ("LA", "a.png"),
        ("P", "a.png"),
        ("RGB", "a.bmp"),
        ("L", "a.bmp"),
        ("L", "a.gif"),
        ("L", "a.pgm"),
        ("RGB", "a.ppm"),
    ],
)
def test_picture_formats(input_from, pixels, tmp_path, mode, name):
    Image.fromarray(pixels).convert(mode).save(tmp_path / name)
    np.testing.assert_array_equal(input_from(tmp_path / name, *RAW).squeeze(), pixels)


def test_sixteen_bits(input_from, pixels, tmp_path):
    Image.fromarray(pixels.astype(np.uint16) * 256 + 128).save(tmp_path / "a.png")
    np.testing.assert_array_equal(input_from(tmp_path / "a.png", *RAW).squeeze(), pixels)


def test_white_shows_through_transparency(input_from, pixels, tmp_path):
    ink = np.zeros((28, 28, 4), np.uint8)
    ink[..., 3] = pixels
    Image.fromarray(ink).save(tmp_path / "a.png")
    np.testing.assert_array_equal(input_from(tmp_path / "a.png", *RAW).squeeze(), 255 - pixels)


@pytest.mark.parametrize(("orientation", "name"), [*((value, "a.jpg") for value in range(2, 9)), (6, "a.png")])
def test_exif_orientation(input_from, pixels, tmp_path, orientation, name):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    Image.fromarray(np.pad(pixels, ((0, 0), (4, 4)))).save(tmp_path / name, exif=exif.tobytes())
    upright = ImageOps.fit(ImageOps.exif_transpose(Image.open(tmp_path / name)), (28, 28))
    np.testing.assert_allclose(input_from(tmp_path / name, *RAW, "--resize", "crop").squeeze(), upright, atol=2)


@pytest.mark.parametrize("resize", ["stretch", "letterbox"])
def test_resizing_agrees_with_pillow(input_from, pixels, tmp_path, resize):
    large = Image.fromarray(pixels // 2 + 64).resize((200, 100))
    large.save(tmp_path / "a.png")
    want = large.resize((28, 28)) if resize == "stretch" else ImageOps.pad(large, (28, 28))
    np.testing.assert_allclose(input_from(tmp_path / "a.png", *RAW, "--resize", resize).squeeze(), want, atol=2)
