"""How the server starts, and who may use it."""

import socket

import pytest
from onnx import TensorProto, helper

from serve_support import LOOKUP, post, request_for
from support import BUILD, identity, unsupported


def test_web_pages_cannot_use_a_server_on_loopback(serve):
    server = serve(LOOKUP)
    assert "Listening on http://127.0.0.1:" in server.log
    for host in ("localhost:8000", "127.0.0.1", "[::1]:80", "app.LOCALHOST", "laptop"):
        assert server.get("/v2/models/m", host=host).status == 200
    for host in ("rebound.example", "localhost.example:8000", "127.0.0.1.example"):
        assert server.get("/v2/models/m", host=host).status == 403
    assert server.send(post(request_for(i=[1]), headers="Origin: null\r\n")).status == 403


def test_without_a_token_a_proxy_may_pass_on_any_name(serve):
    server = serve(LOOKUP, "--no-token")
    assert server.get("/v2/models/m", "Origin: https://app.example\r\n", "models.example").status == 200


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_all_but_the_probes_need_the_token(serve, tmp_path, encoding):
    (tmp_path / "token").write_bytes("sesame\r\n".encode(encoding))
    server = serve(LOOKUP, "--token-file", "token")
    for probe in ("/v2/health/live", "/v2/health/ready", "/v2/models/m/ready"):
        assert server.get(probe).status == 200
    for path in ("/v2", "/v2/models", "/v2/models/m", "/v2/models/absent", "/metrics", "/"):
        assert server.get(path).headers["WWW-Authenticate"] == "Bearer"
    for wrong in ("Bearer", "Bearer sesam", "Bearer sesamesesame", "Bearer Sesame", "Basic sesame", "sesame"):
        assert server.send(post(request_for(i=[1]), headers=f"Authorization: {wrong}\r\n")).status == 401
    assert server.send(post(request_for(i=[1]), headers="authorization: bearer  sesame\r\n")).data == [20]
    assert "sesame" not in server.log


def test_another_address_needs_a_decision_about_tokens(cli):
    # No model is there, so even a server that let this pass would end at once.
    for host in ("0.0.0.0", "::", "[::]"):
        assert "--token-file FILE, or --no-token" in cli.error("serve", "absent", "--host", host, status=2)
    assert "exclude each other" in cli.error("serve", "absent", "--token-file", "t", "--no-token", status=2)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"\r\n", "has no token"), (b"one\ntwo\n", "must hold one token")]
)
def test_a_token_file_must_have_one_token(cli, content, cause):
    assert cause in cli.error("serve", "absent", "--token-file", cli.write("token", content), "--port", 0)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (LOOKUP[:-9], "m.onnx"),
        (unsupported(), "Frobnicate"),
        (
            identity(helper.make_tensor_sequence_value_info("x", TensorProto.FLOAT, [2])),
            'cannot carry input "x"',
        ),
    ],
    ids=["damaged", "unsupported", "sequence"],
)
def test_a_model_that_cannot_be_served_ends_the_command(cli, model, cause):
    message = cli.error("serve", cli.write("good.onnx", LOOKUP), cli.write("m.onnx", model), "--port", 0)
    assert 'error: model "m": ' in message and cause in message


def test_names_must_differ(cli):
    assert 'two models are named "m"' in cli.error("serve", "a/m.onnx", "b/m.onnx", "--port", 0)


def test_a_port_that_is_taken_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on http://127.0.0.1:{port}" in cli.error("serve", "absent", "--port", port)


def test_a_path_may_have_an_equals_sign(serve, tmp_path):
    (tmp_path / "lr=0.1.onnx").write_bytes(LOOKUP)
    server = serve("lr=0.1.onnx", "best=lr=0.1.onnx")
    assert server.get("/v2/models").json() == {"models": ["lr=0.1", "best"]}
    assert server.infer("best", i=[0]).data == [10]


def test_the_command_starts_with_the_libstdcxx_of_gcc_11():
    """GCC 12 gave std::condition_variable::wait a new version, which RHEL 9 lacks."""
    needs_it = b"_ZNSt18condition_variable4waitE" in (BUILD / "axil").read_bytes()
    assert not needs_it
