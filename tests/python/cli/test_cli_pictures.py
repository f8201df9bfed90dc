"""Pictures, through `axil run`, against Pillow."""

import io
import struct
import zlib

import numpy as np
import pytest
from onnx import helper
from PIL import Image, ImageOps

import axil
from support import identity, make_model, stem, value

PIXELS = np.random.default_rng(0).integers(0, 256, (21, 34, 4), np.uint8)
RGBA, RGB = Image.fromarray(PIXELS), Image.fromarray(PIXELS[..., :3])


def encoded(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def feed(cli, content, shape, *arguments, dtype="float32"):
    """The tensor that an input of this shape receives."""
    source = identity(value("x", shape, dtype))
    return cli.outputs(source, "-i", cli.write("picture", content), *arguments)["x_out"]


def on_white(image):
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        *((mode, "PNG", {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
        ("P", "PNG", {"transparency": 3}),
        *((mode, "JPEG", {}) for mode in ("L", "RGB", "CMYK")),
        ("RGB", "JPEG", {"progressive": True, "subsampling": 0}),
        *((mode, "BMP", {}) for mode in ("1", "L", "P", "RGB")),
        *((mode, "TIFF", {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK")),
        *(("RGB", "TIFF", {"compression": how, "strip_size": 900}) for how in ("tiff_lzw", "jpeg")),
        *((mode, "WEBP", {"lossless": lossless}) for mode in ("RGB", "RGBA") for lossless in (False, True)),
        ("P", "GIF", {"transparency": 3}),
        *(
            ("RGB", kind, {"save_all": True, "append_images": [RGB.rotate(9)]})
            for kind in ("GIF", "TIFF", "WEBP")
        ),
    ],
)
def test_every_kind_of_pixel(cli, mode, kind, options):
    content = encoded(RGBA.convert(mode), kind, **options)
    want = on_white(Image.open(io.BytesIO(content)))
    colour = feed(cli, content, [1, "H", "W", 3], "--scale", 1)
    np.testing.assert_allclose(colour[0], np.asarray(want), atol=1)
    grey = feed(cli, content, [1, 1, "H", "W"], "--scale", 1)
    np.testing.assert_allclose(grey[0, 0], np.asarray(want.convert("F")), atol=1)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_16_bits_keep_their_precision(cli, kind):
    deep = np.random.default_rng(0).integers(0, 65536, (5, 6), np.uint16)
    got = feed(cli, encoded(Image.fromarray(deep), kind), [1, 1, 5, 6])
    np.testing.assert_allclose(got[0, 0], deep / 65535, atol=1e-6)


def test_four_channels_keep_alpha(cli):
    np.testing.assert_array_equal(feed(cli, encoded(RGBA), ["H", "W", 4], dtype="uint8"), PIXELS, strict=True)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation(cli, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encoded(RGB, kind, exif=exif)
    want = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    np.testing.assert_allclose(feed(cli, content, ["H", "W", 3], "--scale", 1), np.asarray(want), atol=1)
    assert ("upright" in cli.notes) == (orientation != 1)


@pytest.mark.parametrize("size", [(5, 7), (50, 9), (34, 64), (1, 2)])
def test_resizing_is_antialiased(cli, size):
    want = [np.asarray(band.convert("F").resize(size, Image.Resampling.BILINEAR)) for band in RGB.split()]
    got = feed(cli, encoded(RGB), ["N", 3, *size[::-1]], "--layout", "x=NCHW")
    np.testing.assert_allclose(got, np.array([want]) / 255, atol=1e-5)
    assert f"34×21 RGB PNG → resized to {size[0]}×{size[1]} → values 0..1" in cli.notes


def photo(width, height):
    """Patches with sharp edges, which show any shift."""
    return RGB.resize((width, height), Image.Resampling.NEAREST)


def resized_in_full(content, size):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB")
    return np.dstack([band.convert("F").resize(size, Image.Resampling.BILINEAR) for band in image.split()])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("mode", "side", "factor"), [("RGB", 777, 8), ("L", 389, 4), ("CMYK", 193, 2)])
def test_a_large_jpeg_is_decoded_at_reduced_size(cli, mode, side, factor, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encoded(photo(side + 200, side).convert(mode), "JPEG", exif=exif, quality=95, subsampling=0)
    got = feed(cli, content, [24, 32, 3], "--scale", 1)
    errors = np.abs(got - resized_in_full(content, (32, 24)))
    assert errors.mean() < 1
    assert errors.max() < 5
    assert f"{side + 200}×{side} " in cli.notes
    assert f"decoded at 1/{factor} size" in cli.notes


@pytest.mark.parametrize("shape", [[64, 8, 3], [8, 64, 3], ["H", 8, 3]])
def test_a_jpeg_is_not_reduced_if_any_side_needs_its_pixels(cli, shape):
    content = encoded(photo(400, 383), "JPEG")
    got = feed(cli, content, shape, "--scale", 1)
    np.testing.assert_allclose(got, resized_in_full(content, got.shape[1::-1]), atol=1e-2)


@pytest.mark.parametrize(
    ("arguments", "formula"),
    [
        ("--mean 0.4,0.5,0.6 --std 0.2", lambda x: (x / 255 - [0.4, 0.5, 0.6]) / 0.2),
        ("--scale 1/127.5 --mean 1", lambda x: x / 127.5 - 1),
        ("--bgr --mean 104,117,123", lambda x: x[..., ::-1] - [104, 117, 123]),
    ],
)
def test_normalising(cli, arguments, formula):
    got = feed(cli, encoded(RGB), ["H", "W", 3], *arguments.split())
    np.testing.assert_allclose(got, formula(PIXELS[..., :3].astype(float)), atol=1e-4)


@pytest.mark.parametrize(("divisor", "scale"), [(255, 1), (58, 1), (0.225, 1 / 255)])
def test_a_model_that_scales_pixels_gets_them_unscaled(cli, divisor, scale):
    nodes = [
        helper.make_node("Sub", ["x", "mean"], ["centred"]),
        helper.make_node("Div", ["centred", "by"], ["y"]),
    ]
    source = make_model(
        nodes, [value("x", ["H", "W", 3])], ["y"], {"mean": np.float32(0.5), "by": np.float32(divisor)}
    )
    got = cli.outputs(source, "-i", cli.write("picture", encoded(RGB)))["y"]
    np.testing.assert_allclose(got, (PIXELS[..., :3] * scale - 0.5) / divisor, atol=1e-4)


def test_any_layout_and_a_fixed_batch(cli):
    got = feed(cli, encoded(RGB), [34, 3, 2, 21], "--layout", "x=WCNH", "--mean", 128, dtype="int8")
    want = PIXELS[..., :3].astype(int).transpose(1, 2, 0) - 128
    np.testing.assert_array_equal(got, np.stack([want, want], 2))


def test_an_open_size_moves_to_one_that_the_model_accepts(cli):
    nodes = [
        helper.make_node("MaxPool", ["x"], ["small"], kernel_shape=[8, 8], strides=[8, 8]),
        helper.make_node("Resize", ["small", "", "scales"], ["large"]),
        helper.make_node("Concat", ["x", "large"], ["y"], axis=1),
    ]
    source = make_model(nodes, [value("x", [1, 3, "H", "W"])], ["y"], {"scales": np.float32([1, 1, 8, 8])})
    assert cli.outputs(source, "-i", cli.write("picture", encoded(RGB)))["y"].shape == (1, 6, 24, 32)


@pytest.mark.parametrize("mode", ["RGB", "P"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, -1), (8, 1)])
def test_the_orientation_of_a_tiff(cli, mode, orientation, turns):
    content = encoded(RGB.convert(mode), "TIFF", tiffinfo={0x0112: orientation})
    want = np.rot90(RGB.convert(mode).convert("RGB"), turns)
    np.testing.assert_array_equal(feed(cli, content, ["H", "W", 3], dtype="uint8"), want)


def enormous_png():
    content = bytearray(encoded(RGB))
    content[16:24] = struct.pack(">II", 100_000, 100_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return content


@pytest.mark.parametrize(
    ("content", "declared", "arguments", "cause"),
    [
        (encoded(RGB)[:900], value("x", [3, 8, 8]), "", "truncated PNG"),
        (encoded(RGB, "JPEG")[:900], value("x", [3, 8, 8]), "", "truncated JPEG"),
        (encoded(RGB)[:90] + encoded(RGB)[90:][::-1], value("x", [3, 8, 8]), "", "damaged PNG"),
        *(
            (encoded(RGB, kind)[:400], value("x", [3, 8, 8]), "", f"truncated {kind}")
            for kind in ("GIF", "BMP")
        ),
        (encoded(RGB, "WEBP")[:400], value("x", [3, 8, 8]), "", "truncated WebP"),
        (encoded(RGB, "TIFF")[:900], value("x", [3, 8, 8]), "", "cannot decode the TIFF"),
        (encoded(RGB.convert("F"), "TIFF"), value("x", [3, 8, 8]), "", "no fixed white"),
        (b"\0\0\0\x18ftypheic", value("x", [3, 8, 8]), "", "HEIC"),
        (enormous_png(), value("x", [3, 8, 8]), "", "at most 250 megapixels"),
        (encoded(RGB), value("x", [1, 3, 8, 3]), "", "--layout"),
        (encoded(RGB), value("x", [1, 100]), "", "--layout"),
        (encoded(RGB), value("x", [1, 5, 8, 8]), "--layout x=NCHW", "1, 3 or 4 channels"),
        (encoded(RGB), value("x", [1, 8, 8]), "--mean 0,0,0", "3 numbers"),
        (encoded(RGB), value("x", [3, 21, 34], "int8"), "", "does not fit"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_refusals(cli, content, declared, arguments, cause):
    files = cli.write("model.onnx", identity(declared)), "-i", cli.write("picture", content)
    assert cause in cli.error("run", *files, *arguments.split())


def test_a_layout_cannot_move_the_channels_that_a_convolution_reads(cli):
    run = ["run", cli.write("stem.onnx", stem()), "-i", cli.write("picture.png", encoded(RGB)), "--layout"]
    assert "cannot be NHWC, since the model reads it as NCHW" in cli.error(*run, "x=NHWC")
    assert "NCWH" in cli(*run, "x=NCWH").stderr


@pytest.mark.parametrize("picture", [RGB, RGBA, RGB.convert("P"), RGB.convert("CMYK"), PIXELS[..., 0]])
def test_python_prepares_pixels_as_the_command_does(cli, picture):
    shape, image = ["N", 3, 9, 12], Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    want = feed(cli, encoded(image, "TIFF"), shape, "--mean", "0.1,0.2,0.3", "--std", 0.5, "--bgr")
    graph = axil.read(identity(value("x", shape)))
    got = axil.prepare_pixels(graph, picture, mean=[0.1, 0.2, 0.3], std=0.5, bgr=True)
    np.testing.assert_allclose(got, want, atol=0.01, strict=True)


@pytest.mark.parametrize("pixels", [PIXELS / 255, PIXELS.transpose(2, 0, 1), PIXELS[:0]])
def test_python_refuses_what_is_no_picture(pixels):
    with pytest.raises(axil.Error, match="a picture is uint8 or uint16"):
        axil.prepare_pixels(axil.read(stem()), pixels)
