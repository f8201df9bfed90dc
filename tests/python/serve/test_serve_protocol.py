"""What the server takes and gives: tensors, HTTP, and its refusals of both."""

import gzip
import json
import socket

import ml_dtypes
import numpy as np
import pytest

from serve_support import LOOKUP, Server, post, request_for
from support import identity, parsed, value

TYPES = {
    "FP32": "float32",
    "FP64": "float64",
    "FP16": "float16",
    "BF16": ml_dtypes.bfloat16,
    "INT8": "int8",
    "UINT8": "uint8",
    "INT64": "int64",
    "BOOL": "bool",
    "BYTES": "object",
}
GOOD = json.dumps(request_for(i=[2, 0])).encode()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Has "m", "pair", and an echo of any shape under the name of each datatype."""
    folder = tmp_path_factory.mktemp("serve")
    models = {name: identity(value("x", None, dtype)) for name, dtype in TYPES.items()}
    models |= {"m": LOOKUP, "pair": parsed("(float[N,2] x)", "a = Neg(x) b = Transpose(x)", outputs="(a, b)")}
    for name, model in models.items():
        (folder / f"{name}.onnx").write_bytes(model)
    with Server(folder, *folder.glob("*.onnx"), "--max-body", 1) as started:
        yield started.ready()


def echo(server, datatype, shape, data):
    """`data` is JSON's text. It comes first, before the server knows its type."""
    body = f'{{"inputs": [{{"data": {data}, "name": "x", "shape": {shape}, "datatype": "{datatype}"}}]}}'
    return server.send(post(body.encode(), datatype))


def binary_echo(server, datatype, shape, data, size=None, **more):
    size = len(data) if size is None else size
    given = {"name": "x", "shape": shape, "datatype": datatype, "parameters": {"binary_data_size": size}}
    head = json.dumps({"inputs": [given], **more}).encode()
    return server.send(post(head + data, datatype, f"inference-header-content-length: {len(head)}\r\n"))


def test_the_answer_has_the_form_of_the_protocol(server):
    reply = server.send(post({"id": 'a"\né', **request_for(i=[2, 0])}))
    assert reply.headers["Content-Type"] == "application/json"
    output = {"name": "y", "datatype": "FP32", "shape": [2], "data": [30, 10]}
    assert reply.json() == {"model_name": "m", "model_version": "1", "id": 'a"\né', "outputs": [output]}


def test_metadata(server):
    assert server.get("/v2/").json()["name"] == "axil"
    assert set(server.get("/v2/models").json()["models"]) == {*TYPES, "m", "pair"}
    described = server.get("/v2/models/p%61ir/versions/1?verbose=1").json()
    assert described["inputs"] == [{"name": "x", "datatype": "FP32", "shape": [-1, 2]}]
    assert [output["shape"] for output in described["outputs"]] == [[-1, 2], [2, -1]]
    assert server.get("/v2/models/pair/ready").json() == {"name": "pair", "ready": True}


def test_metadata_has_the_files_word_for_what_only_a_run_can_tell(serve):
    nodes = "flat = Squeeze(x) y = LSTM<hidden_size = 1>(flat, w, w)"
    model = parsed("(float[A,B,C,D] x)", nodes, {"w": np.ones((1, 4, 1), "f")}, outputs="(float[T,1,N,1] y)")
    (described,) = serve(model).get("/v2/models/m").json()["outputs"]
    assert described == {"name": "y", "datatype": "FP32", "shape": [-1, 1, -1, 1]}


def test_a_size_past_the_limit_is_the_fault_of_the_request(serve):
    server = serve(parsed("(float[N,M] x)", "y = Neg(x)"))
    for shape in [2**31, 0], [0, 2**31]:
        assert server.infer(x=np.zeros(shape, "f")).refusal.startswith("400 ")


@pytest.mark.parametrize(
    ("datatype", "shape", "data", "want"),
    [
        ("FP32", [2, 2], "[[1, 2.5], [ -3e0 , 4 ]]", [1, 2.5, -3, 4]),
        ("FP32", [1, 2, 2], "[[1, 2, 3, 4]]", [1, 2, 3, 4]),
        ("FP32", [], "7", [7]),
        ("FP32", [], "[7]", [7]),
        ("FP32", [2, 0], "[[], []]", []),
        ("FP32", [0, 3], "[]", []),
        ("FP32", [4], '[NaN, null, "NaN", 1e-60]', ["NaN", "NaN", "NaN", 0]),
        ("FP32", [3], '[Infinity, -Infinity, "-Infinity"]', ["Infinity", "-Infinity", "-Infinity"]),
        ("FP16", [2], "[65504, 2049]", [65504, 2048]),
        ("BF16", [2], "[257, 1.5]", [256, 1.5]),
        ("INT8", [3], "[-128, 127, 3.0]", [-128, 127, 3]),
        ("INT64", [1], "[9007199254740993]", [9007199254740993]),
        ("BOOL", [4], "[true, false, 1, 0]", [True, False, True, False]),
        ("BYTES", [2], r'["\u00e9\ud83d\ude00", "["]', ["é😀", "["]),
    ],
)
def test_json_data(server, datatype, shape, data, want):
    reply = echo(server, datatype, shape, data)
    assert reply.data == want
    assert reply.json()["outputs"][0]["shape"] == shape


@pytest.mark.parametrize("datatype", ["FP16", "FP32", "FP64"])
def test_floats_keep_their_bits_through_json(server, datatype):
    numbers = np.frombuffer(np.random.default_rng(0).bytes(40_000), TYPES[datatype])
    numbers = numbers[np.isfinite(numbers)]
    got = echo(server, datatype, [len(numbers)], numbers.tolist()).data
    assert np.array(got, numbers.dtype).tobytes() == numbers.tobytes()


@pytest.mark.parametrize(
    ("datatype", "shape", "data", "cause"),
    [
        ("FP32", [2, 3], "[[1, 2], [3, 4], [5, 6]]", "a list of 2, where its shape [2,3] needs 3"),
        ("FP32", [3], "[1, 2]", "a list of 2, where its shape [3] needs 3"),
        ("FP32", [1], "[1, 2]", "more than the 1 elements"),
        ("FP32", [2, 1], "[[1], 2]", "side by side"),
        ("FP32", [1], "[" * 5000 + "]" * 5000, "nested more deeply"),
        ("FP32", [10**9], "[1]", "too short for the 1000000000 elements"),
        ("FP32", [2**40, 2**40], "[1]", "is too large"),
        ("FP32", [-1], "[1]", "not negative"),
        ("FP32", [1.5], "[1]", "whole numbers"),
        ("FP32", [1] * 33, "[1]", "more than 32 axes"),
        ("FP32", [2], "[0, 1e39]", "element 1 is 1e39, which FP32 cannot hold"),
        ("FP32", [1], '["1"]', "FP32 cannot hold"),
        ("FP32", [1], "[{}]", "FP32 cannot hold"),
        ("FP16", [1], "[70000]", "FP16 cannot hold"),
        ("INT8", [1], "[128]", "INT8 cannot hold"),
        ("INT8", [1], "[-129]", "INT8 cannot hold"),
        ("UINT8", [1], "[256]", "UINT8 cannot hold"),
        ("UINT8", [1], "[-1]", "UINT8 cannot hold"),
        ("INT64", [1], "[1.5]", "INT64 cannot hold"),
        ("INT64", [1], "[null]", "INT64 cannot hold"),
        ("BOOL", [1], "[2]", "BOOL cannot hold"),
        ("BYTES", [1], "[1]", "must be strings"),
    ],
    ids=lambda argument: str(argument)[:20],
)
def test_data_that_does_not_fit_is_refused(server, datatype, shape, data, cause):
    refusal = echo(server, datatype, shape, data).refusal
    assert refusal.startswith("400 ") and cause in refusal


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not valid JSON"),
        (GOOD[:-3], "not valid JSON"),
        (GOOD.replace(b"2, 0", b"2 0"), "not valid JSON"),
        (GOOD.replace(b'"i"', b'"\xff"'), "not valid JSON"),
        (GOOD + b"{}", "goes on after"),
        (b"[]", "must be a JSON object"),
        ({"instances": [1]}, 'no "inputs"'),
        ({"inputs": []}, 'input "i" is missing'),
        ({"inputs": [[1]]}, "each input must be an object"),
        ({"inputs": request_for(i=[1])["inputs"] * 2}, 'input "i" is given twice'),
        (GOOD.replace(b"INT64", b"long"), 'the datatype "long" is none of [BOOL,'),
        (GOOD.replace(b'"data"', b'"values"'), 'needs either "data"'),
        (request_for(j=[1]), 'the model has no input "j"'),
        (request_for(i=np.float32([1])), "float32[1], but the model takes int64[N]"),
        (request_for(i=[3]), "Gather"),
        ({"id": 1, **request_for(i=[1])}, '"id" must be a string'),
        ({"outputs": [{"name": "z"}], **request_for(i=[1])}, 'no output "z"; its outputs are ["y"]'),
        ({"outputs": [{"name": "y"}] * 2, **request_for(i=[1])}, "asked for twice"),
    ],
    ids=lambda argument: argument if isinstance(argument, str) else "",
)
def test_a_bad_request_gets_its_cause_and_keeps_its_connection(server, body, cause):
    client = server.connect()
    refusal = client.send(post(body)).reply().refusal
    assert refusal.startswith("400 ") and cause in refusal
    assert client.send(post(GOOD)).reply().data == [30, 10]


def test_members_that_are_null_or_unknown_and_a_byte_order_mark_are_passed_over(server):
    body = {"id": None, "outputs": None, "parameters": {"priority": 1}, "more": [{}], **request_for(i=[1])}
    assert server.send(post(json.dumps(body, indent=2).encode("utf-8-sig") + b"\r\n")).data == [20]


def test_outputs_come_as_they_are_asked_for(server):
    outputs = [{"name": "b"}, {"name": "a", "parameters": {"binary_data": False}}]
    body = {"outputs": outputs, "parameters": {"binary_data_output": True}}
    reply = server.send(post(body | request_for(x=np.float32([[1, 2], [3, 4]])), "pair"))
    length = int(reply.headers["Inference-Header-Content-Length"])
    b, a = json.loads(reply.body[:length])["outputs"]
    assert (b["name"], b["parameters"], a["data"]) == ("b", {"binary_data_size": 16}, [-1, -2, -3, -4])
    assert np.frombuffer(reply.body[length:], "f").tolist() == [1, 3, 2, 4]


def test_binary_data(server):
    assert binary_echo(server, "BOOL", [3], b"\0\1\7").data == [False, True, True]
    assert binary_echo(server, "FP32", [0], b"").data == []
    blob = b"\2\0\0\0\xff\0"
    assert binary_echo(server, "BYTES", [1], blob, parameters={"binary_data_output": True}).body.endswith(
        blob
    )
    assert "ask for it as binary_data" in binary_echo(server, "BYTES", [1], blob).refusal
    raw = post(bytes(8), headers="Inference-Header-Content-Length: 0\r\n")
    assert "raw binary requests are not supported" in server.send(raw).refusal


@pytest.mark.parametrize(
    ("datatype", "data", "size", "cause"),
    [
        ("FP32", bytes(5), 5, "FP32 of shape [1] takes 4 bytes"),
        ("FP32", bytes(3), 4, "the body has only 3 more bytes"),
        ("FP32", bytes(6), 4, "2 bytes of binary data that belong to no input"),
        ("BYTES", b"\xff\xff\xff\xffa", 5, "ends before its 1 strings do"),
        ("BYTES", bytes(5), 5, "1 bytes after its 1 strings"),
    ],
)
def test_binary_data_of_the_wrong_size_is_refused(server, datatype, data, size, cause):
    assert cause in binary_echo(server, datatype, [1], data, size).refusal


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"\x16\x03\x01\x02\x00\x01\r\n\r\n", 400),
        (b"GET /v2 HTTP/1.1\r\nX: " + b"a" * 20_000, 431),
        (b"GET /v2 HTTP/1.1\r\n" + b"X: a\r\n" * 4000 + b"\r\n", 431),
        (b"GET /v2/models/m/infer HTTP/1.1\r\n\r\n", 405),
        (b"GET /v2/health/live HTTP/1.1\r\nContent-Length: 1\r\n\r\na", 400),
        (b"GET /v2/models/..%2Fm.onnx HTTP/1.1\r\n\r\n", 404),
        (b"GET /v2/models/%ff%00% HTTP/1.1\r\n\r\n", 404),
        (b"GET /v2/models/m/versions/2 HTTP/1.1\r\n\r\n", 404),
        (post(GOOD, headers="Transfer-Encoding: chunked\r\n"), 400),
        (post(GOOD, headers="Transfer-Encoding: gzip\r\n"), 400),
        (post(GOOD, headers="Content-Length: 1\r\n"), 400),
        (post(GOOD, headers="Inference-Header-Content-Length: 999\r\n"), 400),
        (post(GOOD, headers="Inference-Header-Content-Length: -1\r\n"), 400),
        (post(GOOD, headers="Content-Encoding: br\r\n"), 415),
        (post(gzip.compress(GOOD)[:-1], headers="Content-Encoding: gzip\r\n"), 400),
        (post(gzip.compress(bytes(2_000_000)), headers="Content-Encoding: gzip\r\n"), 413),
        (post(b"", length=1_000_001), 413),
        (post(b"", length=2**63, headers="Expect: 100-continue\r\n"), 413),
        (post(bytes(20_000_000)), 413),
        (b"POST /v2/models/m/infer HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nfffff\r\n", 413),
    ],
    ids=lambda argument: argument if isinstance(argument, int) else "",
)
def test_http_that_is_refused(server, request_bytes, status):
    assert server.send(request_bytes).refusal.startswith(f"{status} ")


def test_requests_may_follow_each_other_unanswered(server):
    probe = b"HEAD /v2/health/live HTTP/1.1\r\n\r\n"
    last = post(GOOD, headers="Connection: close\r\n")
    client = server.connect().send(post(GOOD) + b"\r\n" + post(post(GOOD), "absent") + probe + last)
    assert client.reply().data == [30, 10]
    assert client.reply().status == 404, "and its body is not taken for a request"
    assert client.reply(has_body=False).status == 200
    assert client.reply().data == [30, 10]
    assert client.is_closed_by_server()


def test_a_body_may_come_in_chunks_and_a_byte_at_a_time(server):
    chunks = b"".join(b"%x;a=b\r\n%s\r\n" % (len(part), part) for part in (GOOD[:20], GOOD[20:], b""))
    client = server.connect()
    client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in b"POST /v2/models/m/infer HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks:
        client.send(bytes([byte]))
    assert client.reply().data == [30, 10]


def test_a_client_may_ask_before_it_sends_its_body(server):
    client = server.connect().send(post(b"", headers="Expect: 100-continue\r\n", length=len(GOOD)))
    assert client.reply().status == 100
    assert client.send(GOOD).reply().data == [30, 10]
