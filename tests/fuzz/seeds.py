"""usage: seeds.py FOLDER

Writes the first inputs of each fuzz target to FOLDER/TARGET, from the fixtures of the Python tests.
"""

import gzip
import hashlib
import io
import json
import subprocess
import sys
import tarfile
import tempfile
import warnings
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

import axil
import mxnet_support
import nd4j_support
import serve_support
import support
from mxnet_reference.cases import CASES

LARGEST = 40_000
BOUNDARY = b"\n--part--\n"


def written(write):
    """The bytes that a function puts in a file."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "file.npz"))
        return Path(folder, "file.npz").read_bytes()


def onnx_models():
    """Random graphs, and ONNX's conformance cases: as they are, and with weights and open sizes."""
    yield support.stem()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([support.BUILD / "random_graphs", "0", "600", "--write", folder], check=True)
        yield from (path.read_bytes() for path in Path(folder).glob("*.onnx"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    for case in cases:
        if len(case.model.graph.node) > 20 or case.model.ByteSize() > LARGEST:
            continue
        yield case.model.SerializeToString()
        model = onnx.ModelProto.FromString(case.model.SerializeToString())
        for value, array in list(zip(model.graph.input, case.data_sets[0][0], strict=False))[1:]:
            if isinstance(array, np.ndarray | np.generic):
                model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), value.name))
        for axis, size in enumerate(
            model.graph.input[0].type.tensor_type.shape.dim if model.graph.input else ()
        ):
            if axis != 1:
                size.dim_param = f"d{axis}"
        yield model.SerializeToString()


def mxnet_models():
    """Each is the graph, the weights and the shapes of the inputs."""

    def signature(inputs):
        return json.dumps([{"name": name, "shape": x.shape} for name, x in inputs.items()]).encode()

    for recorded in mxnet_support.RECORDED["graphs"].values():
        yield recorded["symbol"].encode(), recorded["params"], signature(recorded["inputs"])
    for case in CASES:
        weights = {f"arg:{name}": x for name, x in case.inputs().items() if name != "data0" and x.size}
        params = written(lambda path, weights=weights: axil.nd.save(path, weights))
        yield case.symbol().encode(), params, signature(case.inputs())


def mxnet_weights():
    graph = mxnet_support.symbol(mxnet_support.dense())
    for content, _ in mxnet_support.RECORDED["files"].values():
        yield graph, content
    weights = {"arg:fc_weight": np.ones((2, 3), "f"), "arg:fc_bias": np.ones(2, "f")}
    yield graph, written(lambda path: np.savez(path, **weights))
    yield from mxnet_models()


def recorded(family, ending):
    return [
        x
        for name, x in nd4j_support.recordings().items()
        if name.startswith(family) and name.endswith(ending)
    ]


def dl4j_models():
    for model in recorded("dl4j", "/model"):
        entries = nd4j_support.unzipped(model)
        configuration = json.dumps(json.loads(entries["configuration.json"]), separators=(",", ":")).encode()
        yield (
            configuration,
            *(entries[name] for name in ("coefficients.bin", "normalizer.bin") if name in entries),
        )


def archives():
    graph, params, signature = next(mxnet_models())
    manifest = json.dumps({"Model": {"Symbol": "m-symbol.json", "Parameters": "m-0000.params"}}).encode()
    files = {"m-symbol.json": graph, "m-0000.params": params, "model-shapes.json": signature}
    files |= {"MANIFEST.json": manifest, "synset.txt": b"cat\ndog\n"}
    for folder in ("", "top/", "long" * 40 + "/"):
        for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            with zipfile.ZipFile(result := io.BytesIO(), "w", method) as archive:
                for name, content in files.items():
                    archive.writestr(folder + name, content)
            yield result.getvalue()
        for mode, dialect in (
            ("w", tarfile.GNU_FORMAT),
            ("w", tarfile.PAX_FORMAT),
            ("w:gz", tarfile.PAX_FORMAT),
        ):
            with tarfile.open(fileobj=(result := io.BytesIO()), mode=mode, format=dialect) as archive:
                for name, content in files.items():
                    entry = tarfile.TarInfo(folder + name)
                    entry.size = len(content)
                    archive.addfile(entry, io.BytesIO(content))
            yield result.getvalue()
    yield from recorded("dl4j", "/model")[::10]
    yield written(lambda path: np.savez_compressed(path, a=np.arange(6), b=np.array(["x"])))


def arrays():
    for dtype in ("<f4", ">f8", "f2", ">i2", "u1", "i8", "?", "U3", "S2"):
        for array in (np.arange(6).reshape(2, 3).astype(dtype), np.zeros((), dtype), np.zeros((0, 2), dtype)):
            for order in "CF":
                np.save(result := io.BytesIO(), array.copy(order))
                yield result.getvalue()
            if not dtype.startswith((">", "S")):
                yield numpy_helper.from_array(array).SerializeToString()
    yield written(lambda path: np.savez(path, a=np.arange(6), b=np.array(["x"])))
    yield nd4j_support.coefficients(np.ones((1, 3), "f"))


def logs():
    yield from recorded("", "/log")
    yield written(axil.read(support.stem()).to_ui_log().save)


def inference_requests():
    """Each is the JSON and the binary data."""
    numbers = {
        "BOOL": "?",
        "UINT8": "u1",
        "INT16": "i2",
        "INT64": "i8",
        "FP16": "f2",
        "FP32": "f4",
        "FP64": "f8",
    }
    outputs = [{"name": "x", "parameters": {"binary_data": True}}, {"name": "y"}]
    for shape in ([], [0], [3], [2, 1, 2]):
        ones = np.ones(shape)
        forms = {
            name: (ones.astype(dtype).tolist(), ones.astype(dtype).tobytes())
            for name, dtype in numbers.items()
        }
        forms["BF16"] = (ones * np.nan).tolist(), bytes(2 * ones.size)
        forms["BYTES"] = np.full(shape, "é\n").tolist(), b"\2\0\0\0ab" * ones.size
        for datatype, (data, binary) in forms.items():
            x = {"data": data, "name": "x", "shape": shape, "datatype": datatype}
            y = {
                "name": "y",
                "shape": shape,
                "datatype": datatype,
                "parameters": {"binary_data_size": len(binary)},
            }
            yield json.dumps({"inputs": [x], "parameters": {"binary_data_output": False}}).encode(), b""
            yield json.dumps({"id": "1", "inputs": [y, x], "outputs": outputs}).encode(), binary


def connections():
    yield (
        b"GET /v2/models/a%20b/versions/1/ready?x HTTP/1.0\r\nConnection: keep-alive\r\nOrigin: null\r\n\r\n"
        * 2
    )
    for text, binary in list(inference_requests())[::7]:
        headers = f"Inference-Header-Content-Length: {len(text)}\r\nExpect: 100-continue\r\n"
        yield serve_support.post(text + binary, headers=headers)
        yield serve_support.post(
            gzip.compress(text + binary, mtime=0), headers=headers + "Content-Encoding: gzip\r\n"
        )
        chunks = b"".join(b"%x;a=b\r\n%s\r\n" % (len(part), part) for part in (text[:9], text[9:]))
        yield (
            b"POST /v2/models/m/infer HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%s0\r\nA: b\r\n\r\n"
            % chunks
        )


SEEDS = {
    "onnx": onnx_models,
    "symbol": mxnet_models,
    "params": mxnet_weights,
    "samediff": lambda: recorded("samediff", "/model"),
    "dl4j": dl4j_models,
    "uilog": logs,
    "archive": archives,
    "npy": arrays,
    "http": connections,
    "request": inference_requests,
}

if __name__ == "__main__":
    for target, make in SEEDS.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for seed in make():
            content = seed if isinstance(seed, bytes) else BOUNDARY.join(seed)
            if len(content) <= LARGEST:
                (folder / hashlib.sha1(content).hexdigest()).write_bytes(content)
