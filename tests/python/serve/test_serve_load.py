"""Batches, limits, clients that stall or leave, and stopping."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from serve_support import COUNTER, LOOKUP, eventually, post, request_for
from support import assert_close, normal, parsed, reference, stem

FOR_EVER = post(request_for(n=2**62))
QUEUE = 'queue_length{model="m"}'
STARTED = 'queue_duration_seconds_count{model="m"}'
FILL = parsed("(int64[1] n)", "y = ConstantOfShape(n)")
# Products of a size that the request chooses, so that a small one can keep a worker busy for minutes.
SLOW_LOOKUP = parsed(
    "(int64[N] i, float[S,1] pad)",
    """row = Transpose(pad)
    square = Add(pad, row)
    p0 = MatMul(square, square)"""
    + "".join(f" p{k + 1} = MatMul(p{k}, square)" for k in range(200))
    + """ zero = ReduceMax<keepdims=0>(p200)
    found = Gather(table, i)
    y = Add(found, zero)""",
    {"table": np.float32([10, 20, 30])},
)


def occupy(server, request=FOR_EVER):
    """Keeps the one worker busy until the client that this returns is closed."""
    before = server.metric(STARTED)
    client = server.connect().send(request)
    eventually(lambda: server.metric(STARTED) > before)
    return client


def queue_up(server, requests):
    clients = [server.connect().send(request) for request in requests]
    eventually(lambda: server.metric(QUEUE) == len(clients))
    return clients


def lookup(indices, size=1):
    return post(request_for(i=indices, pad=np.zeros((size, 1), "f")))


def test_waiting_requests_share_runs_and_a_bad_one_fails_alone(serve):
    server = serve(SLOW_LOOKUP, "--threads", 1, "--max-batch", 4)
    assert server.send(lookup([0], 100)).data == [10]
    runs, samples = 'batch_size_count{model="m"}', 'batch_size_sum{model="m"}'

    blocker = occupy(server, lookup([0], 3000))
    clients = queue_up(server, [lookup([i % 3], 100) for i in range(8)])
    blocker.close()
    assert [client.reply().data for client in clients] == [[10 + 10 * (i % 3)] for i in range(8)]
    assert (server.metric(runs), server.metric(samples)) == (1 + 2, 1 + 8)

    blocker = occupy(server, lookup([0], 3000))
    first, bad, last = queue_up(server, [lookup([1], 100), lookup([7], 100), lookup([2, 0], 100)])
    blocker.close()
    assert (first.reply().data, bad.reply().status, last.reply().data) == ([20], 400, [30, 10])
    assert server.metric('request_errors_total{model="m"}') == 3  # with the two that left


@pytest.mark.parametrize(
    "model", [stem(), parsed("(float[N,3,H,W] x)", "y = Softmax<axis=0>(x)")], ids=["independent", "mixing"]
)
def test_many_callers_each_get_their_own_result(serve, model):
    server = serve(model)
    requests = [normal(i % 3 + 1, 3, 5 + 30 * (i % 2), 20) for i in range(64)]
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda x: server.infer(x=x), requests))
    for x, reply in zip(requests, replies, strict=True):
        assert_close(np.float32(reply.data), reference(model, {"x": x})[0].ravel())


def test_a_full_queue_refuses_and_clients_that_leave_make_room(serve):
    server = serve(COUNTER, "--threads", 1, "--max-queue", 2)
    blocker = occupy(server)
    leaver, stayer = queue_up(server, [FOR_EVER, post(request_for(n=5))])
    reply = server.infer(n=1)
    assert (reply.status, reply.headers["Retry-After"]) == (429, "1")
    assert server.get("/v2/health/ready").status == 200

    leaver.close()
    eventually(lambda: server.metric(QUEUE) == 1)
    blocker.close()
    assert stayer.reply().data == [5]
    assert server.metric('requests_total{model="m",code="499"}') == 2


def test_a_client_that_has_only_finished_sending_is_answered(serve):
    server = serve(COUNTER, "--threads", 1)
    blocker = occupy(server)
    (client,) = queue_up(server, [post(request_for(n=5))])
    client.socket.shutdown(socket.SHUT_WR)
    assert client.stream.peek(1), "the server has seen it"
    blocker.close()
    assert client.reply().data == [5]


def test_a_request_is_stopped_at_its_time_limit(serve):
    server = serve(COUNTER, "--threads", 1, "--timeout", 0.3)
    client = server.connect()
    for _ in range(50):  # It has been quick so far, so it is tried without a worker first.
        client.send(post(request_for(n=1))).reply()
    assert client.send(FOR_EVER).reply().refusal == "503 there was no answer within the 0.3 s of --timeout"
    assert eventually(lambda: client.send(post(request_for(n=3))).reply().status == 200)


def test_a_request_that_cannot_start_in_time_is_refused(serve):
    server = serve(COUNTER, "--threads", 1, "--timeout", 1)
    first, second = server.connect().send(FOR_EVER), server.connect().send(FOR_EVER)
    assert (first.reply().status, second.reply().status) == (503, 503)
    assert server.metric(STARTED) <= 1


def test_connections_past_the_limit_get_only_probes(serve):
    server = serve(LOOKUP, "--max-connections", 2, "--client-timeout", 100)
    held = [server.connect(), server.connect()]
    assert "503 the server has the 2 connections" in server.infer(i=[0]).refusal
    assert server.get("/v2/health/live").status == 200
    assert held[0].send(post(request_for(i=[0]))).reply().data == [10]
    held[1].close()
    eventually(lambda: server.infer(i=[0]).status == 200)


def test_clients_that_stall_are_let_go(serve):
    server = serve(FILL, "--client-timeout", 1)
    silent = server.connect()
    in_head = server.connect().send(b"POST /v2/mod")
    in_body = server.connect().send(post(b"{", length=1000))
    server.connect().send(post(request_for(n=[5_000_000])))  # and never reads
    assert silent.is_closed_by_server()
    assert (in_head.reply().status, in_body.reply().status) == (408, 408)
    eventually(lambda: server.metric("connections") == 1)
    eventually(lambda: server.metric("buffer_bytes") == 0)


def test_memory_is_limited(serve):
    server = serve(FILL, "--memory-limit", 20, "--max-buffers", 2)
    assert server.infer(n=[10**7]).refusal.startswith("413 ")
    assert "413 the request and its answer need" in server.infer(n=[10**6]).refusal

    holder = server.connect().send(post(bytes(1_900_000), length=1_950_000))
    eventually(lambda: server.metric("buffer_bytes") == 1_900_000)
    assert "503 other requests hold" in server.infer(n=[50_000]).refusal
    holder.close()
    eventually(lambda: server.metric("buffer_bytes") == 0)
    assert server.infer(n=[50_000]).data == [0] * 50_000


def test_a_request_whose_parts_fit_only_one_by_one_is_not_told_to_come_again(serve):
    server = serve(LOOKUP, "--max-buffers", 2)
    assert server.infer(i=[0] * 90_000).refusal.startswith("413 "), "the body and the inputs"
    given = {"name": "i", "shape": [90_000], "datatype": "INT64", "parameters": {"binary_data_size": 720_000}}
    head = json.dumps({"inputs": [given]}).encode()
    binary = post(head + bytes(720_000), headers=f"Inference-Header-Content-Length: {len(head)}\r\n")
    assert server.send(binary).refusal.startswith("413 "), "the inputs and the answer"
    eventually(lambda: server.metric("buffer_bytes") == 0)


def test_a_request_that_waits_counts_with_its_id(serve):
    server = serve(COUNTER, "--threads", 1)
    occupy(server, post({"id": "x" * 1_000_000, **request_for(n=2**62)}))
    assert 1_000_000 < server.metric("buffer_bytes") < 1_100_000


def test_a_line_break_after_a_body_begins_no_request(serve):
    server = serve(LOOKUP)
    client = server.connect().send(post(request_for(i=[0])) + b"\r\n")
    assert client.reply().data == [10]
    server.process.terminate()
    assert client.is_closed_by_server()
    assert server.process.wait(100) == 0


def test_outputs_that_could_not_be_sent_are_not_computed(serve):
    embedding = parsed("(int64[N] i)", "y = Gather(table, i)", {"table": normal(2, 10_000)})
    server = serve(embedding, "--max-buffers", 10)
    assert "413 the request and its answer need 4000" in server.infer(i=[1] * 1000).refusal
    assert server.metric(STARTED) == 0


def is_listening(server):
    try:
        server.connect().close()
    except ConnectionError:
        return False
    return True


def test_sigterm_finishes_what_has_begun(serve):
    server = serve(COUNTER, "--threads", 1)
    request = post(request_for(n=5))
    blocker = occupy(server)
    (waiting,) = queue_up(server, [request])
    arriving = server.connect().send(request[:-5])
    idle = server.connect()

    server.process.send_signal(signal.SIGTERM)
    assert idle.is_closed_by_server()
    assert not is_listening(server)
    blocker.close()
    for reply in (waiting.reply(), arriving.send(request[-5:]).reply()):
        assert (reply.data, reply.headers["Connection"]) == ([5], "close")
    assert server.process.wait(100) == 0
