"""Bad files and inputs are refused with their cause, in Python and by the command alike."""

import re

import numpy as np
import pytest

import axil
from support import SHAPES, stem, unsupported

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
X = np.zeros((1, 3, 8, 8), np.float32)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "is empty"),
        (POINTER, "Git LFS pointer"),
        (stem()[:400], "truncated"),
        ((SHAPES / "picture.png").read_bytes(), "not a"),
        (b"<!DOCTYPE html><title>Sign in</title>", "not a"),
    ],
    ids=["missing", "empty", "pointer", "truncated", "picture", "page"],
)
def test_bad_model(cli, content, cause):
    path = cli.folder / "my model.onnx"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(axil.Error, match=cause) as refusal:
        axil.load(path)
    assert "my model.onnx" in str(refusal.value)
    assert str(refusal.value) in cli.error("run", path, "--random")


def test_unsupported_operators_are_all_listed(cli):
    with pytest.raises(axil.Error, match="(?s)Frobnicate.*Twiddle") as refusal:
        axil.load(unsupported())
    assert str(refusal.value) in cli.error("run", cli.write("model.onnx", unsupported()), "--random")


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({}, 'missing.*"x"|"x".*missing'),
        ({"image": X}, '"image".*"x"'),
        ({"x": X.astype(str)}, '"x".*(string|text).*float32'),
        ({"x": X[0]}, r'"x" is .*\[3,8,8\], but'),
        ({"x": np.zeros((1, 4, 8, 8), np.float32)}, r'"x" is \[1,4,8,8\], but Conv "stem" needs 3 channels'),
        ({"x": X[:, :, :1]}, r'"x" is \[1,3,1,8\].*Conv "stem"'),
    ],
    ids=["missing", "misnamed", "type", "rank", "channels", "small"],
)
def test_bad_inputs(cli, inputs, cause):
    source = stem(["N", "C", "H", "W"])
    model = axil.load(source)
    with pytest.raises(axil.Error, match=cause):
        model.run(inputs)
    assert model.run({"x": X})["y"].shape == (1, 8, 3, 3)

    arguments = [cli.write("model.onnx", source)]
    for name, array in inputs.items():
        np.save(cli.folder / "given.npy", array)
        arguments += ["-i", f"{name}=given.npy"]
    assert re.search(cause, cli.error("run", *arguments))


@pytest.mark.parametrize("given", [None, {}, "text", [[1.0], [1.0, 2.0]], X.astype(np.complex64)])
def test_an_input_that_is_no_tensor(given):
    with pytest.raises(axil.Error, match='"x"'):
        axil.load(stem()).run({"x": given})


def test_inputs_without_names():
    with pytest.raises(axil.Error, match="dict by name"):
        axil.load(stem()).run(X)


@pytest.mark.parametrize(
    "options",
    [{"shapes": {"nope": [1]}}, {"layouts": {"nope": "N"}}, {"outputs": ["nope"]}],
    ids=lambda options: next(iter(options)),
)
def test_options_that_name_nothing(options):
    with pytest.raises(axil.Error, match='"nope"'):
        axil.read(stem(), **options)
