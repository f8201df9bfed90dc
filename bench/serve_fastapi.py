"""The servers that bench/serve.py races: FastAPI over ONNX Runtime, for the requests that `axil serve` takes.

`plain` is what FastAPI's manual teaches: Pydantic checks the request and writes the response. `tuned` skips
Pydantic, has orjson write arrays straight from their memory, and can send them in binary.
"""

import os
from typing import Any

import numpy as np
import onnxruntime
import orjson
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel

DTYPES = {"FP32": np.dtype("float32"), "INT64": np.dtype("int64")}
DATATYPES = {dtype: name for name, dtype in DTYPES.items()}

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(os.environ["THREADS"])
session = onnxruntime.InferenceSession(os.environ["MODEL"], options)
names = [output.name for output in session.get_outputs()]

plain = FastAPI()
tuned = FastAPI()


class Tensor(BaseModel):
    name: str
    shape: list[int]
    datatype: str
    data: list[float]


class Question(BaseModel):
    inputs: list[Tensor]


class Answer(BaseModel):
    outputs: list[Tensor]


def describe(name: str, array: np.ndarray) -> dict[str, Any]:
    return {"name": name, "shape": array.shape, "datatype": DATATYPES[array.dtype]}


@plain.post("/v2/models/m/infer")
def infer_plainly(question: Question) -> Answer:
    feeds = {x.name: np.array(x.data, DTYPES[x.datatype]).reshape(x.shape) for x in question.inputs}
    results = zip(names, session.run(None, feeds), strict=True)
    return Answer(outputs=[Tensor(**describe(name, y), data=y.ravel().tolist()) for name, y in results])


# Each process has one core, so a thread beside its event loop would only add cost.
@tuned.post("/v2/models/m/infer")
async def infer_quickly(request: Request) -> Response:
    question = orjson.loads(await request.body())
    feeds = {
        x["name"]: np.array(x["data"], DTYPES[x["datatype"]]).reshape(x["shape"]) for x in question["inputs"]
    }
    results = dict(zip(names, session.run(None, feeds), strict=True))
    if not question.get("parameters", {}).get("binary_data_output"):
        outputs = [describe(name, y) | {"data": y.ravel()} for name, y in results.items()]
        body = orjson.dumps({"outputs": outputs}, option=orjson.OPT_SERIALIZE_NUMPY)
        return Response(body, media_type="application/json")
    outputs = [
        describe(name, y) | {"parameters": {"binary_data_size": y.nbytes}} for name, y in results.items()
    ]
    head = orjson.dumps({"outputs": outputs})
    body = b"".join([head, *(y.tobytes() for y in results.values())])
    return Response(body, headers={"Inference-Header-Content-Length": str(len(head))})
