"""usage: use_triton.py ADDRESS TOKEN CASE.npz

Uses the server of test_serve_clients.py as a program for Triton would. It fails at the first wrong answer.
"""

import sys

import ml_dtypes
import numpy as np
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

address, token, case = sys.argv[1], sys.argv[2], np.load(sys.argv[3])
client = triton.InferenceServerClient(address, concurrency=8)


def bearer():
    """New each time, as the client adds its own headers to what it is given."""
    return {"Authorization": f"Bearer {token}"}


def tensor(name, array, binary=True):
    given = triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype))
    return given.set_data_from_numpy(array, binary_data=binary)


def refusal(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except InferenceServerException as error:
        return f"{error.status()} {error.message()}"
    raise AssertionError("it was not refused")


def extremes():
    """An array for each input of the model `echo`."""
    arrays = {"bool": np.array([True, False]), "object": np.array(["", 'a"\\\0\n', "駅"], object)}
    for dtype in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"):
        arrays[dtype] = np.array([np.iinfo(dtype).min, 1, np.iinfo(dtype).max], dtype)
    for dtype in ("float16", "bfloat16", "float32", "float64"):
        info = ml_dtypes.finfo(dtype)
        values = [info.min, info.max, info.smallest_subnormal, -0.0, 0.1, np.inf, -np.inf, np.nan]
        arrays[dtype] = np.array(values, dtype)
    return arrays


assert client.is_server_live() and client.is_server_ready()
assert client.is_model_ready("shapes") and client.is_model_ready("shapes", "1")
assert not client.is_model_ready("shapes", "2") and not client.is_model_ready("other")
assert refusal(client.get_server_metadata).startswith("401 ")
assert "binary_tensor_data" in client.get_server_metadata(bearer())["extensions"]
(described,) = client.get_model_metadata("shapes", headers=bearer())["outputs"]
assert described == {"name": "probabilities", "datatype": "FP32", "shape": [-1, case["want"].shape[1]]}
assert client.get_model_config("shapes", headers=bearer())["input"][0]["data_type"] == "TYPE_FP32"

for binary in (True, False):
    for compression in (None, "gzip", "deflate"):
        result = client.infer(
            "shapes",
            [tensor("picture", case["picture"], binary)],
            model_version="1",
            outputs=[triton.InferRequestedOutput("probabilities", binary)],
            request_id="first",
            headers=bearer(),
            request_compression_algorithm=compression,
            response_compression_algorithm=compression,
        )
        assert result.get_response()["id"] == "first"
        np.testing.assert_allclose(result.as_numpy("probabilities"), case["want"], atol=1e-5)

    # The client has bfloat16 only in binary.
    arrays = extremes()
    inputs = [tensor(name, array, binary or name == "bfloat16") for name, array in arrays.items()]
    outputs = [triton.InferRequestedOutput(f"{name}_out", binary or name == "bfloat16") for name in arrays]
    result = client.infer("écho 1", inputs, outputs=None if binary else outputs, headers=bearer())
    texts = [text.decode() if binary else text for text in result.as_numpy("object_out")]
    assert texts == list(arrays.pop("object")), texts
    for name, array in arrays.items():
        got = result.as_numpy(f"{name}_out")
        assert (got.dtype, got.tobytes()) == (array.dtype, array.tobytes()), (name, got)

pending = [
    client.async_infer("shapes", [tensor("picture", one[None])], headers=bearer()) for one in case["picture"]
]
got = np.concatenate([request.get_result().as_numpy("probabilities") for request in pending])
np.testing.assert_allclose(got, case["want"], atol=1e-5)

pictures = [tensor("picture", case["picture"])]
grey = [tensor("picture", case["picture"][:, :1])]
assert refusal(client.infer, "shapes", grey, headers=bearer()).startswith('400 input "picture" is')
classes = [triton.InferRequestedOutput("probabilities", class_count=2)]
assert "classification" in refusal(client.infer, "shapes", pictures, outputs=classes, headers=bearer())
assert "sequence_id" in refusal(client.infer, "shapes", pictures, sequence_id=7, headers=bearer())
assert refusal(client.load_model, "/etc/passwd", headers=bearer()).startswith("404 ")
client.close()
