"""The files that nd4j_reference has recorded."""

import functools
import io
import struct
import tarfile
import zipfile

import numpy as np

from nd4j_reference.record import RECORDING
from support import SHARED

CORPUS = SHARED / "corpus/nd4j"


@functools.cache
def recordings():
    """Bytes by name, such as "samediff/loop_4/model", "dl4j/branching/model" and "training/log"."""
    with tarfile.open(RECORDING) as archive:
        return {entry.name: archive.extractfile(entry).read() for entry in archive}


def recorded(name):
    return recordings()[name]


def cases(family):
    """The names of the cases that have results, such as "dl4j/branching"."""
    return [
        name.removesuffix("/out.txt")
        for name in recordings()
        if name.startswith(family) and name.endswith("/out.txt")
    ]


def arrays(case, role):
    """A case's "in" or "out". DL4J's go by position, and are named #0, #1 and so on."""
    names = recorded(f"{case}/{role}.txt").decode().splitlines()
    return {name: np.load(io.BytesIO(recorded(f"{case}/{role}{i}.npy"))) for i, name in enumerate(names)}


def unzipped(model):
    with zipfile.ZipFile(io.BytesIO(model)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(entries):
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return result.getvalue()


def coefficients(parameters, strides=None):
    """A float32 vector or row, or any array with its strides, as Nd4j.write saves it."""

    def buffer(elements, name, dtype):
        head = struct.pack(">H16sqH", 16, b"MIXED_DATA_TYPES", len(elements), len(name))
        return head + name + np.array(elements, dtype).tobytes()

    info = [parameters.ndim, *parameters.shape, *(strides or [1] * parameters.ndim), 8192, 1, ord("c")]
    return buffer(info, b"LONG", ">i8") + buffer(parameters.ravel(), b"FLOAT", ">f4")


def parameters_of(entries):
    return np.frombuffer(entries["coefficients.bin"].split(b"FLOAT", 1)[1], ">f4")
