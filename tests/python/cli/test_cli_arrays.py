"""Files of arrays, through `axil run`: NumPy and onnx write them, and NumPy reads the result."""

import io
import subprocess

import numpy as np
import pytest
from onnx import numpy_helper

import axil
from support import BUILD, SHAPES, identity, value

A = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
B = -A
PAIR = identity(value("a", A.shape), value("b=c", B.shape))


def assert_pair(outputs):
    assert list(outputs) == ["a_out", "b=c_out"]
    np.testing.assert_array_equal(list(outputs.values()), [A, B])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["?", "i1", ">i2", "<u4", ">u8", ">f2", "<f4", ">f8", "<U4", ">U4", "S4"])
def test_npy(cli, dtype, order):
    x = A.astype(dtype, order)
    np.save(cli.folder / "x.npy", x)
    text = x.dtype.kind in "US"
    want = x.astype("<U4" if text else x.dtype.newbyteorder("="))
    got = cli.outputs(identity(value("x", x.shape, object if text else want.dtype)), "-i", "x.npy")["x_out"]
    np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize(
    "x", [np.float32(3), np.zeros((0, 3), np.int64), np.array(["größe", "", "🐈"])], ids=str
)
@pytest.mark.parametrize("version", [(1, 0), (3, 0)])
def test_npy_corners(cli, x, version):
    with (cli.folder / "no extension").open("wb") as file:
        np.lib.format.write_array(file, np.asarray(x), version)
    declared = value("x", x.shape, object if x.dtype.kind == "U" else x.dtype)
    np.testing.assert_array_equal(
        cli.outputs(identity(declared), "-i", "no extension")["x_out"], x, strict=True
    )


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_goes_by_name_or_else_by_position(cli, save):
    save(cli.folder / "named.npz", **{"b=c": B, "a": A})
    save(cli.folder / "nameless.npz", A, B)
    assert_pair(cli.outputs(PAIR, "-i", "named.npz"))
    assert_pair(cli.outputs(PAIR, "-i", "nameless.npz"))
    assert_pair(cli.outputs(PAIR, "-i", "a=named.npz", "-i", "b=c=named.npz"))


def test_onnx_tensors_go_by_their_names(cli):
    first = cli.write("input_0.pb", numpy_helper.from_array(B, "b=c").SerializeToString())
    second = cli.write("input_1.pb", numpy_helper.from_array(A).SerializeToString())
    assert_pair(cli.outputs(PAIR, "-i", first, "-i", second))


def test_files_without_names_take_the_inputs_that_are_left(cli):
    np.save(cli.folder / "a.npy", A)
    np.save(cli.folder / "seed=1.npy", B)
    assert_pair(cli.outputs(PAIR, "-i", "seed=1.npy", "-i", "a=a.npy"))
    assert 'Input "b=c" is "seed=1.npy"' in cli.notes
    assert "twice" in cli.error("run", "model.onnx", "-i", "a=a.npy", "-i", "a=a.npy")
    assert "no input is left" in cli.error("run", "model.onnx", *["-i", "a.npy"] * 3)
    assert "no input is a picture" in cli.error("run", "model.onnx", *["-i", "a.npy"] * 2, "--bgr")


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda file: np.save(file, np.array([{}])), "pickled"),
        (lambda file: np.save(file, A.astype(np.complex64)), "c8"),
        (lambda file: np.save(file, np.zeros(2, "f4,i4")), "records"),
        (lambda file: (np.save(file, A), file.truncate(150)), "truncated"),
        (lambda file: (np.savez(file, a=A), file.truncate(150)), "truncated"),
        (lambda file: np.savez(file, a=A, typo=B), '"typo"'),
        (lambda file: file.write(b"\7\0\1"), "is not an .npy"),
        (lambda file: None, "empty"),
    ],
)
def test_bad_files(cli, save, cause):
    with (cli.folder / "given").open("wb") as file:
        save(file)
    message = cli.error("run", cli.write("model.onnx", PAIR), "-i", "given")
    assert '"given"' in message
    assert cause in message


@pytest.mark.parametrize(
    ("given", "dtype"),
    [(A / np.float64(7), "float32"), (A, "float16"), (A.astype("i8"), "int32"), (A.astype("i4"), "float32")],
)
def test_numbers_take_the_type_of_the_input(cli, given, dtype):
    np.save(cli.folder / "x.npy", given)
    got = cli.outputs(identity(value("x", A.shape, dtype)), "-i", "x.npy")["x_out"]
    np.testing.assert_array_equal(got, given.astype(dtype), strict=True)
    assert f"converted from {given.dtype} to {dtype}" in cli.notes


@pytest.mark.parametrize(
    ("given", "dtype"),
    [
        ([1e300], "float32"),
        ([0.5], "int64"),
        ([2**31], "int32"),
        ([-1], "uint64"),
        (np.uint8([9]), "float32"),
    ],
)
def test_values_are_not_lost_in_conversion(cli, given, dtype):
    np.save(cli.folder / "x.npy", given)
    assert dtype in cli.error("run", cli.write("m.onnx", identity(value("x", [1], dtype))), "-i", "x.npy")


@pytest.mark.parametrize(("source", "target"), [("-", "-"), ("/dev/stdin", "/dev/stdout")])
def test_pipes(cli, source, target):
    np.savez(given := io.BytesIO(), A, B)
    command = [BUILD / "axil", "run", cli.write("m.onnx", PAIR), "-i", source, "-o", target]
    piped = subprocess.check_output(command, input=given.getvalue(), cwd=cli.folder)
    assert_pair(dict(np.load(io.BytesIO(piped))))
    assert [path.name for path in cli.folder.iterdir()] == ["m.onnx"]


def test_other_commands_write_to_standard_output_too(cli):
    def piped(command, *arguments):
        return subprocess.check_output(
            [BUILD / "axil", command, SHAPES / "model.onnx", *arguments], cwd=cli.folder
        )

    graph = axil.read(SHAPES / "model.onnx")
    assert axil.read(piped("convert", "-")).parameter_count == graph.parameter_count
    assert list(np.load(io.BytesIO(piped("info", "--weights-to", "-")))) == list(graph.weights())
    assert piped("view", "-o", "-").lower().startswith(b"<!doctype html>")
    assert "needs a file" in cli.error("bench", SHAPES / "model.onnx", "--trace", "-", status=2)
    assert not list(cli.folder.iterdir())
